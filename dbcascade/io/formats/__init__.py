"""One reader for each file format. Each returns a RawTable, before type inference."""
