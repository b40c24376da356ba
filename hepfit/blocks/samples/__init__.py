"""The ``samples`` block, which the others read from."""
