"""Tables, figures and documents built from experiment results and fitted models."""
