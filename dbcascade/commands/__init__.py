"""The logic of each command. These functions return records and print nothing."""
