"""Plan a config, run it, and write and load the output folder."""
