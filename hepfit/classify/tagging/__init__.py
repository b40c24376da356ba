"""The studies of a tagging group: curves in bins, maps, scans, sculpting and stacks."""
