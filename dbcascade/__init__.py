"""Deep-belief boosting cascades as scikit-learn estimators, with an experiment runner."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `dbcascade --help` does not wait for them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
