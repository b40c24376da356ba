from .curves import roc as roc
from .histograms import histogram as histogram
from .learning_curves import learning_curve as learning_curve
from .regressions import predictions as predictions
from .regressions import residuals as residuals
from .regressions import resolution as resolution
from .scores import scores as scores
