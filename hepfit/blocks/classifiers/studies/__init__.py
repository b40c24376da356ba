"""A folder for each study of a classifier."""
