"""A stand-in for GitHub on loopback, for the demo, scenarios, tests and benchmarks."""
