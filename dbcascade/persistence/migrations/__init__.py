"""Migrations from earlier model file formats to the current records."""
