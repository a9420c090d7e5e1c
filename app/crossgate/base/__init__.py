"""What every other package may use: the clock, logs, metrics and git."""
