"""Parsers for numbers, dates and durations in string columns."""
