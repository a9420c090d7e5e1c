"""GitHub's HTTP interface over the model."""
