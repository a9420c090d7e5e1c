"""The decision: pure functions from a snapshot and a policy to a verdict."""
