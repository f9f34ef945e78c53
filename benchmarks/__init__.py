"""Benchmarks of dbcascade against other libraries, run by `make benchmark`."""
