"""From a delivery to a check run: intake, scheduling, evaluation and the sweep."""
