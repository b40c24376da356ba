"""A whole analysis: the registry of blocks, and the config and results that they make up."""
