"""Samples, their files, and the passes over them that fill accumulators."""
