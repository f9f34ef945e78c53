"""Restricted Boltzmann machines, feed-forward networks and their training loop."""
