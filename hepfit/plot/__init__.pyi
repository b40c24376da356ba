from .histograms import histogram as histogram
