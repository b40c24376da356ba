"""The studies of a classifier, a module for each."""
