"""What follows from a minimum: tests, intervals, derived values, toys and a verdict."""
