"""Finding what no delivery told of."""
