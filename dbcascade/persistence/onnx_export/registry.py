"""How each record type of a model file is exported: traced, converted, ignored or refused."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from dbcascade.base.predictor import Model
from dbcascade.boosting.base import NativeBooster
from dbcascade.boosting.tree_arrays import BoosterGroup
from dbcascade.models.cascade.merged_encodings import MergedLookupTable
from dbcascade.models.cascade.model import Cascade, CustomLearner
from dbcascade.models.cascade.prediction_plan import MergedLayer, PredictionPlan
from dbcascade.models.cascade.pruned_extractor import PrunedExtractor
from dbcascade.models.temporal.additive import AdditiveBasis, AdditiveModel
from dbcascade.persistence.names import get_stored_name
from dbcascade.persistence.onnx_export import converters
from dbcascade.persistence.onnx_export.tensor import to_tensor
from dbcascade.persistence.onnx_export.trees import TracedBooster, TracedBoosterGroup
from dbcascade.utils.errors import InputError

# The records whose own code runs on tensors.
TRACED_TAGS = {
    *("predictor", "extrapolation", "later_rows", "undated_rows"),
    *("quantity", "skewed_quantity", "quantile_objective", "excess_model", "segment_factor"),
    *("weighted_vote", "threshold", "least_cost", "monotonic_columns"),
    *("ramps", "contrasts", "derived", "screen", "pictures", "scanner"),
    *("filter_bank", "second_filter_layer"),
    *("network", "network_model", "extractor", "layer", "boosted_trees", "trees_on_network"),
    *("cascade", "fold_learner", "kernel", "crosses", "tree_blend", "linear_fallback"),
    *("temporal_model", "temporal_member", "temporal_inputs", "level_correction"),
}
# The records that no prediction reads, apart from the schema, which defines the inputs.
IGNORED_TAGS = {
    *("saved_model", "schema", "column", "target", "spelling", "locale", "profile"),
    *("intervals", "rare_segments", "reference", "threshold_counts", "residual_quantiles"),
    *("drift_reference", "column_reference", "prediction_reference"),
    *("diagnostics", "training_history", "cascade_diagnostics", "extractor_diagnostics"),
    *("layer_score", "unit_scores", "network_diagnostics", "growth_diagnostics"),
    *("growth_history", "local_diagnostics", "rule_diagnostics"),
}
# What a refusal calls the models that have each record.
REFUSED_TAGS = {
    **dict.fromkeys(["words", "text_model", "note_hash", "ngrams"], "text columns"),
    **dict.fromkeys(["feature_map", "hidden_units"], "transformers"),
    **dict.fromkeys(["rule_bases", "rule_base"], "belief rule bases"),
    **dict.fromkeys(["local_networks", "partition", "memberships", "bells"], "fuzzy models"),
}


def _convert_to(traced_class: type, *table_fields: str) -> Callable[[Any], Any]:
    """Return a converter to `traced_class`. Tensors index the arrays in `table_fields`."""

    def convert(record: Any) -> Any:
        values = {field.name: getattr(record, field.name) for field in fields(record)}
        for name in table_fields:
            table = values[name]
            values[name] = list(map(to_tensor, table)) if type(table) is list else to_tensor(table)
        return traced_class(**values)

    return convert


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "table_encoding": _convert_to(converters.TracedTableEncoding),
    "categories": _convert_to(converters.TracedCategoryEncoding),
    "calendar": _convert_to(converters.TracedDatetimeEncoding),
    "unseen_groups": _convert_to(converters.TracedUnseenGroups),
    "scaler": _convert_to(converters.TracedScaler),
    "level_values": _convert_to(converters.TracedLookupTable, "values"),
    "booster_fallback": _convert_to(converters.TracedPlainBooster),
    "classes": _convert_to(converters.TracedSoftmaxObjective),
    "tree_arrays": TracedBooster,
    "additive_basis": _convert_to(AdditiveBasis, "levels"),
    "additive_model": _convert_to(AdditiveModel, "weights", "slopes"),
}


def convert_records(value: Any) -> Any:
    """Return a copy of the record tree `value` that runs on tensors, or raise `InputError`."""
    if isinstance(value, list):
        return list(map(convert_records, value))
    if isinstance(value, NativeBooster):
        return TracedBooster(value)
    if isinstance(value, BoosterGroup):
        return TracedBoosterGroup(value.boosters)
    if isinstance(value, PredictionPlan | MergedLayer | MergedLookupTable):
        return replace(value, **_convert_fields(value))
    if isinstance(value, PrunedExtractor):
        return converters.TracedPrunedExtractor(**_convert_fields(value))
    if isinstance(value, Cascade):
        return converters.TracedCascade(
            **_convert_fields(value),
            make_plan=lambda *arguments: convert_records(value._get_plan(*arguments)),
        )
    tag = get_stored_name(type(value))
    if tag is None and isinstance(value, Model | CustomLearner):
        raise make_refusal("the models of other libraries")
    if tag in REFUSED_TAGS:
        raise make_refusal(REFUSED_TAGS[tag])
    if tag is None or tag in IGNORED_TAGS:
        return value
    record = replace(value, **_convert_fields(value))
    return CONVERTERS[tag](record) if tag in CONVERTERS else record


def _convert_fields(record: Any) -> dict[str, Any]:
    return {field.name: convert_records(getattr(record, field.name)) for field in fields(record)}


def make_refusal(subject: str) -> InputError:
    return InputError(f"the ONNX export does not support {subject}")
