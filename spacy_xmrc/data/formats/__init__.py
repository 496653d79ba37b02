"""A module per file format, for reading and writing."""
