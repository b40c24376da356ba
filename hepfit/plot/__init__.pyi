from .histograms import histogram as histogram
from .learning_curves import learning_curve as learning_curve
from .regressions import predictions as predictions
from .regressions import residuals as residuals
from .regressions import resolution as resolution
