"""Encoders, scalers and feature generators that turn typed columns into matrices."""
