"""The tag that identifies each estimator and record class in a model file.

The tags and the stored field names are part of the file format. A class or an attribute may be
moved or renamed, provided that these tables are updated.
"""

from dataclasses import fields
from functools import cache
from pkgutil import resolve_name
from typing import Any

from dbcascade.models.registry import collect_stored_types
from dbcascade.utils.errors import InputError

# Each model package lists its own classes, in `STORED_TYPES`.
_CORE_TYPES = {
    "rbm": "neural_network.rbm:RBM",
    "saved_model": "persistence.saved_model:SavedModel",
    # Schema
    "schema": "schema.schema:Schema",
    "column": "schema.schema:Column",
    "target": "schema.schema:Target",
    "spelling": "schema.column_format:ColumnFormat",
    "locale": "schema.column_format:Locale",
    "profile": "schema.schema:ColumnProfile",
    # Predictor
    "predictor": "base.predictor:Predictor",
    "feature_map": "base.predictor:FeatureMap",
    "classes": "base.objective:SoftmaxObjective",
    "quantity": "base.regression_objectives:SquaredErrorObjective",
    "skewed_quantity": "base.regression_objectives:PoissonObjective",
    "monotonic_columns": "base.monotonic:MonotonicColumns",
    "excess_model": "base.excess:ExcessModel",
    "segment_factor": "base.excess:SegmentFactor",
    "rare_segments": "inspection.intervals:RareSegments",
    "quantile_objective": "base.regression_objectives:QuantileObjective",
    "weighted_vote": "base.decision:WeightedVote",
    "threshold": "base.decision:ThresholdRule",
    "least_cost": "base.decision:MinimumCostRule",
    "intervals": "inspection.intervals:ConformalIntervals",
    "reference": "base.background:Background",
    "drift_reference": "inspection.drift_reference:DriftReference",
    "column_reference": "inspection.drift_reference:ColumnReference",
    "prediction_reference": "inspection.drift_reference:PredictionReference",
    "threshold_counts": "base.out_of_fold:ThresholdCounts",
    "residual_quantiles": "base.out_of_fold:ResidualQuantiles",
    "extrapolation": "base.predictor:Extrapolation",
    "later_rows": "base.extrapolation:LaterRows",
    "undated_rows": "base.extrapolation:UndatedRows",
    "unseen_groups": "base.extrapolation:UnseenGroups",
    # Preprocessing
    "table_encoding": "preprocessing.table_encoding:TableEncoding",
    "categories": "preprocessing.category_encoding:CategoryEncoding",
    "words": "preprocessing.bag_of_words:BagOfWords",
    "calendar": "preprocessing.datetime_encoding:DatetimeEncoding",
    "ramps": "preprocessing.piecewise_linear:PiecewiseLinearEncoding",
    "scaler": "preprocessing.scaling:Scaler",
    "pictures": "preprocessing.images:ImagePreprocessor",
    "scanner": "neural_network.patch_features:PatchFeatureExtractor",
    "filter_bank": "neural_network.filter_banks:FilterBank",
    "second_filter_layer": "neural_network.filter_banks:SecondLayer",
    "contrasts": "preprocessing.pairwise_features:PairwiseDifferences",
    "screen": "preprocessing.feature_selection:FeatureSelection",
    "derived": "preprocessing.pairwise_features:ArithmeticFeatures",
    "note_hash": "preprocessing.ngrams:NGramHasher",
    "ngrams": "preprocessing.ngrams:TfidfWeights",
    "level_values": "preprocessing.hashed_lookup:HashedLookupTable",
    # Models
    "tree_arrays": "boosting.tree_arrays:TreeArrays",
    "network": "neural_network.mlp:Network",
    "network_model": "neural_network.model:NetworkModel",
    "hidden_units": "neural_network.rbm:RBMTransform",
    "temporal_model": "models.temporal.model:TemporalModel",
    "temporal_member": "models.temporal.model:Member",
    "temporal_inputs": "models.temporal.model:TreeInputs",
    "level_correction": "models.temporal.level:LevelCorrection",
    "additive_model": "models.temporal.additive:AdditiveModel",
    "additive_basis": "models.temporal.additive:AdditiveBasis",
    # Diagnostics
    "diagnostics": "base.predictor:Diagnostics",
    "training_history": "neural_network.training:TrainingHistory",
}
STORED_TYPES = {tag: f"dbcascade.{location}" for tag, location in _CORE_TYPES.items()}
STORED_TYPES |= collect_stored_types()
_TAG_BY_LOCATION = {location: tag for tag, location in STORED_TYPES.items()}

# Stored field name -> attribute name, for each record tag where the two differ.
FIELD_ALIASES = {
    "schema": {
        "set_aside": "excluded_columns",
        "given": "user_locale",
        "named": "has_names",
        "inputs": "input_columns",
        "positions": "headerless_columns",
    },
    "column": {"kind": "column_type", "spelling": "format"},
    "target": {"spelling": "format"},
    "spelling": {
        "gap_words": "na_values",
        "form": "notation",
        "grouped": "has_thousands_separator",
        "decimals": "max_decimals",
        "scaled": "has_multipliers",
    },
    "profile": {
        "empty_share": "missing_fraction",
        "extremes": "value_range",
        "levels": "categories",
        "rare_share": "rare_fraction",
    },
    "predictor": {"reference": "background"},
    "classes": {"floor": "min_probability", "vote_lead": "vote_margin"},
    "quantity": {"centre": "center"},
    "skewed_quantity": {
        "centre": "center",
        "lowest_score": "min_raw_prediction",
        "highest_score": "max_raw_prediction",
    },
    "weighted_vote": {"factors": "class_weights"},
    "intervals": {"trees": "error_models", "errors": "error_quantiles", "lowest": "lower_bound"},
    "reference": {"numbers": "numeric_values", "others": "non_numeric_values"},
    "threshold_counts": {"members": "true_positives", "others": "false_positives"},
    "residual_quantiles": {"levels": "quantiles"},
    "table_encoding": {
        "largest": "max_magnitude",
        "exact": "use_float64",
        "coded": "categorical_indices",
    },
    "categories": {
        "levels": "categories",
        "most_indicators": "max_one_hot_categories",
        "loose": "normalizes_values",
    },
    "scaler": {
        "centres": "centers",
        "spreads": "scales",
        "fills": "fill_values",
        "gappy": "missing_indicator_columns",
        "bounded": "is_bounded",
        "ramps": "piecewise_linear",
    },
    "pictures": {
        "blacks": "black_levels",
        "span": "intensity_range",
        "fill": "fill_value",
        "shrinking": "resize_weights",
    },
    "scanner": {
        "pictures": "preprocessor",
        "side": "patch_size",
        "centres": "centers",
        "spreads": "scales",
    },
    "contrasts": {"floors": "log_floors"},
    "screen": {"positions": "indices"},
    "derived": {"recipes": "operations"},
    "note_hash": {"longest_note": "max_document_length"},
    "ngrams": {"rarities": "idf"},
    "cascade": {"contrasts": "pairwise_differences", "experts": "auxiliary_models"},
    "fold_learner": {
        "screen": "column_selection",
        "view": "engineered_features",
        "features": "feature_indices",
    },
    "tree_arrays": {
        "gaps_go_left": "missing_go_to_left",
        "set_numbers": "bitset_indices",
        "sets": "category_bitsets",
        "values": "leaf_values",
        "slopes": "coefficients",
        "slope_columns": "coefficient_columns",
    },
    "crosses": {"slopes": "coefficients"},
    "text_model": {"note_hash": "hasher", "ngrams": "tfidf_weights"},
    "extractor": {"scaler": "preprocessor", "kept": "selected_indices"},
    "network_model": {"inputs": "preprocessor"},
    "local_diagnostics": {"rows": "row_counts", "seconds": "fit_seconds"},
    "memberships": {"columns": "column_indices", "centred": "is_centered"},
    "bells": {"gap_degree": "missing_membership"},
    "rule_bases": {"clustered": "use_largest_cluster", "least_probability": "min_probability"},
    "rule_base": {"references": "reference_values"},
    "rule_diagnostics": {"iterations": "n_iter"},
    "layer_score": {"accuracies": "learner_scores", "vote_accuracy": "vote_score"},
    "diagnostics": {"cut_short": "timed_out"},
}


def get_stored_name(cls: type) -> str | None:
    """Return the tag of `cls`, or None if a model file cannot hold it."""
    return _TAG_BY_LOCATION.get(f"{cls.__module__}:{cls.__qualname__}")


def is_estimator_tag(tag: str) -> bool:
    return hasattr(_import_class(tag), "fit")


def get_estimator_class(tag: str) -> Any:
    if not is_estimator_tag(tag):
        raise make_unknown_tag_error(tag)
    return _import_class(tag)


def get_record_class(tag: str) -> Any:
    if is_estimator_tag(tag):
        raise make_unknown_tag_error(tag)
    return _import_class(tag)


@cache
def get_record_fields(tag: str) -> dict[str, str]:
    """Return the attribute name for each stored field name of the record `tag`."""
    stored_names = {attribute: key for key, attribute in FIELD_ALIASES.get(tag, {}).items()}
    attributes = [field.name for field in fields(get_record_class(tag))]
    return {stored_names.get(attribute, attribute): attribute for attribute in attributes}


@cache
def _import_class(tag: str) -> Any:
    """Import on demand, so that loading a file imports only the modules that it needs."""
    if tag not in STORED_TYPES:
        raise make_unknown_tag_error(tag)
    return resolve_name(STORED_TYPES[tag])


def make_unknown_tag_error(tag: str) -> InputError:
    return InputError(f"the type {tag!r} is unknown to this version; upgrade dbcascade")
