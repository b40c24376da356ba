"""The HTML page of a run. It reads results and computes nothing."""
