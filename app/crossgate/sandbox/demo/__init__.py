"""The sample data of `crossgate demo`."""
