"""The ``learning_curves`` block."""
