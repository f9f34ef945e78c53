"""Column types and formats: inferring a Schema from training data, and parsing input with it."""
