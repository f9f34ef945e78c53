"""The base class of encoders: transformers whose fitted state is one frozen encoding.

A model file stores only the encoding, which holds every constant that it needs, so an encoder's
parameters and fitting may change between releases. The methods follow scikit-learn's API, but its
base classes are not used, because importing them would double the time of a short `predict`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

from dbcascade.utils.arrays import Array


class Encoder[Encoding: Callable[[Any], Array]](ABC):
    """A transformer. To avoid leakage, fit one that reads `y` on each fold's training rows."""

    encoding_: Encoding

    @abstractmethod
    def _fit_encoding(self, X: Any, y: Any) -> Encoding: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encoding_ = self._fit_encoding(X, y)
        return self

    def transform(self, X: Any) -> Array:
        return self.encoding_(X)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).transform(X)
