"""The cascade's three networks and their feature selection as a scikit-learn transformer."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from dbcascade.base.classifier import encode_class_targets
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import FittedState, TableLike
from dbcascade.base.parameters import RecipeName, estimator_dataclass
from dbcascade.base.predictor import Diagnostics, FeatureMap
from dbcascade.base.targets import Targets
from dbcascade.models.cascade.defaults import RECIPES
from dbcascade.models.cascade.extractor import FeatureExtractor
from dbcascade.models.cascade.extractor_mixin import EXTRACTOR_DOCS, ExtractorMixin
from dbcascade.models.cascade.extractor_training import (
    ExtractorDiagnostics,
    fit_extractor,
    plan_extractor,
)
from dbcascade.models.dbn.inputs import make_validation_split
from dbcascade.models.dbn.overrides import NETWORK_DOCS, NetworkOverrides
from dbcascade.schema.schema import Schema
from dbcascade.utils.arrays import Array


@fill_docstring(EXTRACTOR_DOCS, NETWORK_DOCS)
@estimator_dataclass
class DBNFeatureExtractor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ExtractorMixin):
    """The cascade's three DBNs as a transformer, whose outputs are the selected hidden units.

    The networks are trained on the labels, so evaluate a model of these features on other rows to
    avoid leakage.

    Parameters
    ----------
    $share_kept
    $dbn_parameters
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $n_jobs
    $common_parameters

    Attributes
    ----------
    $extractor_attributes
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import DBNFeatureExtractor
    >>> X, y = load_iris(return_X_y=True)
    >>> extractor = DBNFeatureExtractor(width=8, random_state=0).fit(X, y)
    >>> extractor.transform(X).shape == (150, len(extractor.get_feature_names_out()))
    True
    """

    recipe: RecipeName = "modern"
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @fill_docstring()
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the networks on the class labels `y`, and select their hidden units.

        Parameters
        ----------
        $fit_parameters
        """
        return self._fit(X, y, sample_weight, groups)

    def transform(self, X: TableLike) -> Array:
        """Return the activations of the selected units, of shape (n_rows, n_selected_units)."""
        matrix = self._encode_input(X)
        features, _ = self.predictor_.model(matrix)
        return features[0]

    @property
    def _n_features_out(self) -> int:
        return self.predictor_.model.n_features

    def _encode_targets(
        self, y: Array, sample_weight: Array, schema: Schema
    ) -> tuple[Targets, Schema]:
        return encode_class_targets(y, sample_weight, schema)

    def _compute_fitted_state(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FittedState:
        data = self._build_training_data(X, y, sample_weight, groups)
        rng = self._create_rng()
        overrides = NetworkOverrides.from_estimator(self)
        recipe = RECIPES["classification", overrides.recipe_variant].network
        split = make_validation_split(data, recipe, rng)
        plan = plan_extractor(data, recipe, overrides, self.share_kept, rng)
        extractor, diagnostics = fit_extractor(data, [split], plan, self.n_jobs, rng)
        feature_map = FeatureMap(encoding=data.encoding, model=extractor)
        return FittedState(data.schema, feature_map, Diagnostics(method=diagnostics))

    def _get_extractor(self) -> tuple[FeatureExtractor, ExtractorDiagnostics]:
        return self.predictor_.model, self.diagnostics_.method
