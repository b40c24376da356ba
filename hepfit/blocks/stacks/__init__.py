"""The ``stacks`` block."""
