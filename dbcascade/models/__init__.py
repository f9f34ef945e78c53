"""The methods and the baselines, one package each, and the registry that lists them."""
