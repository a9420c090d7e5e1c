"""Running the work that marks ask for."""
