"""Plots of results. Each takes ``ax`` and ``style``, and returns its figure and axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
