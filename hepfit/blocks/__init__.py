"""A folder for each top-level key of the config: its entry, its steps and its figures."""
