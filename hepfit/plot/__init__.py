"""Plots of results. Each takes ``ax`` and ``style``, and returns its figure and axes.

The axes are a list where there are several panels.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
