"""Readers and writers for each file format, and the construction of a Dataset from a file."""
