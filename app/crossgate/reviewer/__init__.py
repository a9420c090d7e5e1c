"""The built-in reviewer. It needs no database, so `crossgate review` runs it too."""
