"""From a mark to a verdict and its check run."""
