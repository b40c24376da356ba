"""What a fit minimises, for each kind of data."""
