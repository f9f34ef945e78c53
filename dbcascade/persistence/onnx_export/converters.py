"""Subclasses of the records whose NumPy code cannot be traced, or would give a slow graph.

Each overrides only that code. `registry.py` puts them in place of the records.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbcascade.base.decision import compute_plurality_vote
from dbcascade.base.extrapolation import UnseenGroups
from dbcascade.base.objective import Objective, SoftmaxObjective
from dbcascade.models.cascade.fallbacks import PlainBooster
from dbcascade.models.cascade.model import Cascade, LayerInputs
from dbcascade.models.cascade.pruned_extractor import PrunedExtractor
from dbcascade.neural_network.mlp import Network
from dbcascade.persistence.onnx_export.operations import look_up, select_rows
from dbcascade.persistence.onnx_export.tensor import make_tensor, to_tensor
from dbcascade.persistence.onnx_export.trees import TracedBoosterGroup
from dbcascade.preprocessing.category_encoding import CategoryEncoding
from dbcascade.preprocessing.datetime_encoding import DatetimeEncoding
from dbcascade.preprocessing.hashed_lookup import HashedLookupTable, compute_hash_keys
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.preprocessing.table_encoding import TableEncoding
from dbcascade.schema.categories import UNSEEN
from dbcascade.schema.schema import TypedTable

DAYS_FROM_MARCH_OF_YEAR_0 = 719_468  # to 1970


class TracedTableEncoding(TableEncoding):
    def __call__(self, table: TypedTable) -> Any:
        numbers = np.clip(
            table.numeric_values - self.offsets, -self.max_magnitude, self.max_magnitude
        )
        columns = zip(self.encodings, table.non_numeric_values, strict=True)
        blocks = [numbers, *(encoding(values) for encoding, values in columns)]
        return np.hstack(blocks, dtype=np.float64 if self.use_float64 else np.float32)


class TracedCategoryEncoding(CategoryEncoding):
    def __call__(self, values: Any) -> Any:
        return values.map_values(super().__call__, self.categories)


class TracedUnseenGroups(UnseenGroups):
    def select(self, table: TypedTable) -> Any:
        if isinstance(self.known_values, np.ndarray):
            return super().select(table)
        values: Any = table.get_values(self.column)
        return values.map_values(self._find_unseen, self.known_values)

    def _find_unseen(self, strings: Any) -> Any:
        return self._lookup.get_indices([string.strip() for string in strings]) == UNSEEN


class TracedDatetimeEncoding(DatetimeEncoding):
    def __call__(self, values: Any) -> Any:
        """Encode days since 1970, with Howard Hinnant's algorithm `civil_from_days`."""
        dates = np.floor(values)
        day_of_era = (dates + DAYS_FROM_MARCH_OF_YEAR_0) % 146_097  # an era has 400 years
        leap_days = np.floor(day_of_era[:, None] / np.array([1460, 36_524, 146_096]))
        years = np.floor((day_of_era - leap_days @ np.array([1, -1, 1])) / 365)
        day_of_year = day_of_era - (365 * years + np.floor(years / 4) - np.floor(years / 100))
        months_from_march = np.floor((5 * day_of_year + 2) / 153)
        month = (months_from_march + 2) % 12 + 1
        day = day_of_year - np.floor((153 * months_from_march + 2) / 5) + 1
        weekday = (dates + 3) % 7
        return np.column_stack([values - self.origin, month, weekday, day, (values - dates) * 24])


class TracedScaler(Scaler):
    def __call__(self, matrix: Any) -> Any:
        return self._transform_batch(matrix).astype(np.float32)


class TracedLookupTable(HashedLookupTable):
    def get_indices(self, matrix: Any) -> Any:
        values = matrix[:, self.columns]
        # ONNX Runtime optimizes away the addition with which the hash turns -0.0 into 0.0.
        keys = compute_hash_keys(np.where(values == 0, 0, values), self.multipliers)
        n_keys = len(self.keys)
        return look_up(keys.view(np.int64), self.keys.view(np.int64), np.arange(n_keys), n_keys)


class TracedPrunedExtractor(PrunedExtractor):
    def _select_networks(self, n_rows: int) -> list[tuple[Network, type]]:
        """Use the stored float32 weights, which keep the file small. The runtime converts them."""
        dtypes = [np.float32 if is_allowed else float for is_allowed in self.allows_float32]
        return list(zip(self.networks, dtypes, strict=True))


@dataclass(frozen=True, kw_only=True)
class TracedCascade(Cascade):
    make_plan: Callable[[LayerInputs, Objective], Any]  # converts the original cascade's plan

    def _get_plan(self, inputs: LayerInputs, objective: Objective) -> Any:
        return self.make_plan(inputs, objective)


class TracedPlainBooster(PlainBooster):
    @property
    def _boosters(self) -> Any:
        traced: list[Any] = self.trees
        return TracedBoosterGroup([booster.trees for booster in traced])


class TracedSoftmaxObjective(SoftmaxObjective):
    def apply_inverse_link(self, raw_predictions: Any) -> Any:
        logits = to_tensor(raw_predictions)
        return make_tensor("Softmax", [logits], logits.node.shape, logits.dtype)

    def from_margins(self, margins: Any) -> Any:
        return margins if self.n_classes > 2 else margins * np.array([0.0, 1.0])

    def vote(self, predictions: Any) -> Any:
        """Compute `compute_vote_probabilities` without its loop over rows and classes."""
        means = predictions.mean(axis=0)
        if len(predictions) == 1:
            return means
        voted_classes = compute_plurality_vote(predictions)
        is_voted = voted_classes[:, None] == np.arange(self.n_classes)
        # The pool has the voted class and the most probable others, as many as raise its mean.
        others = np.where(is_voted, -1.0, means)
        ranked = make_tensor("TopK", [others, [self.n_classes]], means.node.shape, float)
        totals = np.cumsum(ranked, axis=1) + (means * is_voted).sum(axis=1, keepdims=True)
        level = (totals / np.arange(2, self.n_classes + 2)).max(axis=1, keepdims=True)
        is_pooled = is_voted | (means >= level)
        pooled = level - self.vote_margin / is_pooled.sum(axis=1, keepdims=True)
        adjusted = np.where(is_pooled, pooled, means) + self.vote_margin * is_voted
        return select_rows(~(means.argmax(axis=1) == voted_classes), adjusted, means)
