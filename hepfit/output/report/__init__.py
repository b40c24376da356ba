"""The HTML pages of a run and of a comparison. They read results and compute nothing."""
