"""Shared utilities: errors, progress, deadlines, threads, devices and atomic file writes."""
