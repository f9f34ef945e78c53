"""Migration of a format-1 model file to the current records.

Format 1 stores the attributes of release 0.2.0's objects under their class names. The attributes
read from a `LegacyObject` are therefore keys in the file, and must never be renamed. That release
kept some prediction parameters in module constants, whose values are written out here.
"""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dbcascade.base.decision import WeightedVote
from dbcascade.base.objective import SoftmaxObjective
from dbcascade.base.predictor import Diagnostics, FeatureMap, Predictor
from dbcascade.base.regression_objectives import SquaredErrorObjective
from dbcascade.persistence.codec import decode_value
from dbcascade.persistence.migrations.format2 import migrate_record
from dbcascade.persistence.names import make_unknown_tag_error
from dbcascade.persistence.saved_model import SavedModel
from dbcascade.preprocessing.table_encoding import TableEncoding
from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.column_names import make_default_names
from dbcascade.schema.schema import Column, Schema, Target

LegacyObject = SimpleNamespace  # the stored attributes of an object, and its class name as `tag`
type ModelAndDiagnostics = tuple[Any, Any]


def migrate_model(tree: Any, parts: Mapping[str, bytes]) -> SavedModel:
    """Convert the JSON `tree` and the binary `parts` of a format-1 file."""
    old = decode_value(tree, parts, _decode_object)
    estimator_name, migrate = _ESTIMATOR_MIGRATIONS[old.tag]
    model, diagnostics = migrate(old)
    attributes = vars(old)
    return SavedModel(
        estimator=estimator_name,
        options={name: value for name, value in attributes.items() if _is_option(name)},
        schema=_migrate_schema(old),
        predictor=_migrate_predictor(old, estimator_name, model),
        diagnostics=Diagnostics(method=diagnostics, timed_out=attributes.get("cut_short_", False)),
    )


def _is_option(attribute: str) -> bool:
    """Return whether `attribute` is a constructor parameter, not fitted state or the class name."""
    return attribute != "tag" and not attribute.startswith("_") and not attribute.endswith("_")


def _make_record(tag: str, /, **fields: Any) -> Any:
    """Build a record from its format-2 tag and stored field names.

    Looking the class up by `tag` imports only the models that the file contains.
    """
    return migrate_record(tag, fields)


def _decode_object(tag: str, fields: dict[str, Any]) -> Any:
    if tag in _UNCHANGED_RECORDS:
        record_tag, constants = _UNCHANGED_RECORDS[tag]
        return _make_record(record_tag, **fields, **constants)
    if tag == "Categories":
        return _make_record(
            "categories",
            levels=list(fields["ranks"]),
            counts=fields["counts"],
            most_indicators=32,
            loose=False,
        )
    if tag not in _ESTIMATOR_MIGRATIONS and tag not in _COMPONENT_CLASSES:
        raise make_unknown_tag_error(tag)
    return LegacyObject(tag=tag, **fields)


def _migrate_schema(old: LegacyObject) -> Schema:
    attributes = vars(old)
    source = attributes.get("source_") or LegacyObject(
        target="", spelling=old.encoder_.spelling, positions=None, label_case=None
    )
    names = attributes.get("feature_names_in_", make_default_names(old.n_features_in_))
    # Format 1 used one format for all columns, ignored units and converted times to UTC.
    column_format = ColumnFormat(
        decimal=source.spelling.decimal,
        has_thousands_separator=True,
        unit=None,
        day_first=source.spelling.day_first,
        utc=True,
    )
    return Schema(
        columns=[
            Column(name, column_type, column_format)
            for name, column_type in zip(names, old.encoder_.kinds, strict=True)
        ],
        has_names="feature_names_in_" in attributes,
        headerless_columns=source.positions,
        target=Target(
            name=source.target, classes=attributes.get("classes_"), label_case=source.label_case
        ),
    )


def _migrate_predictor(
    old: LegacyObject, estimator_name: str, model: Any
) -> Predictor[Any] | FeatureMap[Any]:
    use_float64 = estimator_name.startswith(("brb", "fuzzy_network"))
    encoding = TableEncoding(
        offsets=np.zeros_like(old.encoder_.offsets) if use_float64 else old.encoder_.offsets,
        max_magnitude=1e30,
        use_float64=use_float64,
        encodings=old.encoder_.encodings,
        categorical_indices=old.encoder_.coded,
    )
    if estimator_name.endswith("regressor"):
        return Predictor(
            encoding=encoding, model=model, objective=SquaredErrorObjective(0.0, 1.0, False)
        )
    if not estimator_name.endswith("classifier"):
        return FeatureMap(encoding=encoding, model=model)
    has_class_weights = "cascade" in estimator_name and (old.cascade_.factors != 1).any()
    return Predictor(
        encoding=encoding,
        model=model,
        objective=SoftmaxObjective(len(old.classes_), min_probability=1e-7, vote_margin=1e-6),
        decision=WeightedVote(old.cascade_.factors) if has_class_weights else None,
    )


def _migrate_cascade(old: LegacyObject) -> ModelAndDiagnostics:
    cascade = old.cascade_
    extractor = extractor_diagnostics = None
    if cascade.extractor:
        extractor, extractor_diagnostics = _migrate_extractor(cascade.extractor)
    layers = [
        _make_record(
            "layer",
            blend=layer.blend.weights if layer.blend else None,
            learners=list(map(_migrate_fold_learners, layer.voters)),
        )
        for layer in cascade.layers
    ]
    scores = [
        _make_record(
            "layer_score",
            accuracies=score.accuracies,
            vote_accuracy=score.vote_accuracy,
            loss=score.log_loss,
        )
        for score in cascade.scores
    ]
    model = _make_record("cascade", extractor=extractor, contrasts=None, experts=[], layers=layers)
    diagnostics = _make_record(
        "cascade_diagnostics",
        layer_scores=scores,
        stop_reason=cascade.stop_reason,
        extractor=extractor_diagnostics,
    )
    return model, diagnostics


def _migrate_fold_learners(voter: LegacyObject) -> list[Any]:
    return [
        _make_record(
            "fold_learner",
            fold=fold,
            reads_columns=voter.columns,
            screen=None
            if voter.screens is None
            else _make_record("screen", positions=voter.screens[fold]),
            scaler=None,
            view=None,
            features=voter.features,
            prior=None if voter.priors is None else voter.priors[fold],
            model=trees,
        )
        for fold, trees in enumerate(voter.models)
    ]


def _migrate_extractor(old: LegacyObject) -> ModelAndDiagnostics:
    selected_indices, scores = [], []
    for folds in old.selections:
        selected_indices.append(np.array([selection.kept for selection in folds]))
        scores.append([_make_record("unit_scores", ed=fold.ed, cv=fold.cv) for fold in folds])
    extractor = _make_record(
        "extractor", scaler=old.scaler, networks=old.networks, kept=selected_indices
    )
    return extractor, _make_record(
        "extractor_diagnostics", histories=old.histories, unit_scores=scores
    )


def _migrate_network(old: LegacyObject, preprocessor: Any = None) -> ModelAndDiagnostics:
    model = _make_record("network_model", inputs=preprocessor or old.scaler_, network=old.network_)
    return model, _make_record("network_diagnostics", history=old.histories_[0])


def _migrate_dynamic_dbn(old: LegacyObject) -> ModelAndDiagnostics:
    diagnostics = _make_record("growth_diagnostics", history=old.histories_[0], growth=old.growth_)
    return _migrate_network(old)[0], diagnostics


def _migrate_fuzzy_network(old: LegacyObject) -> ModelAndDiagnostics:
    memberships = _make_record(
        "memberships",
        columns=old.columns_,
        bells=old.bells_,
        aggregation=old.aggregation,
        centred=old.recipe != "paper",
    )
    return _migrate_network(old, memberships)


def _migrate_fuzzy_ensemble(old: LegacyObject) -> ModelAndDiagnostics:
    partition = _make_record(
        "partition",
        axes=old.partition_.axes,
        centres=old.partition_.centres,
        reaches=old.partition_.reaches,
        sharpness=4.5 if old.partition_.gaussian else None,
    )
    networks = [local_model.network for local_model in old.local_models_]
    model = _make_record(
        "local_networks", scaler=old.scaler_, partition=partition, networks=networks
    )
    row_counts = [local_model.rows for local_model in old.local_models_]
    seconds = [local_model.seconds for local_model in old.local_models_]
    return model, _make_record("local_diagnostics", rows=row_counts, seconds=seconds)


def _migrate_booster(old: LegacyObject) -> ModelAndDiagnostics:
    return _make_record("boosted_trees", trees=old.booster_), None


def _migrate_dbn_xgboost(old: LegacyObject) -> ModelAndDiagnostics:
    network, diagnostics = _migrate_network(old)
    return _make_record(
        "trees_on_network", network=network, trees=_migrate_booster(old.trees_)[0]
    ), diagnostics


def _migrate_rule_bases(old: LegacyObject) -> ModelAndDiagnostics:
    model = _make_record(
        "rule_bases",
        bases=old.bases_,
        weights=vars(old).get("member_weights_"),
        clustered=vars(old).get("combine") == "kmeans",
        least_probability=1e-6 if old.tag == "BRBClassifier" else None,
    )
    return model, _make_record("rule_diagnostics", iterations=old.n_iter_)


def _migrate_rbm(old: LegacyObject) -> ModelAndDiagnostics:
    model = _make_record(
        "hidden_units",
        scaler=old.scaler_,
        weights=old.components_,
        visible_biases=old.intercept_visible_,
        hidden_biases=old.intercept_hidden_,
    )
    return model, None


# Format-1 class name -> (format-2 estimator name, migration function).
_ESTIMATOR_MIGRATIONS: dict[str, tuple[str, Callable[[LegacyObject], ModelAndDiagnostics]]] = {
    "BRBAdaBoostRegressor": ("brb_adaboost_regressor", _migrate_rule_bases),
    "BRBBaggingRegressor": ("brb_bagging_regressor", _migrate_rule_bases),
    "BRBClassifier": ("brb_classifier", _migrate_rule_bases),
    "BRBRegressor": ("brb_regressor", _migrate_rule_bases),
    "BoostingCascadeClassifier": ("boosting_cascade_classifier", _migrate_cascade),
    "DBNClassifier": ("dbn_classifier", _migrate_network),
    "DBNFeatureExtractor": (
        "dbn_feature_extractor",
        lambda old: _migrate_extractor(old.extractor_),
    ),
    "DBNXGBoostBaseline": ("dbn_xgboost_classifier", _migrate_dbn_xgboost),
    "DeepBeliefCascadeClassifier": ("cascade_classifier", _migrate_cascade),
    "DenoisingAutoencoderClassifier": ("denoising_autoencoder_classifier", _migrate_network),
    "DynamicDBNClassifier": ("dynamic_dbn_classifier", _migrate_dynamic_dbn),
    "FuzzyEnsembleDBNClassifier": ("fuzzy_ensemble_classifier", _migrate_fuzzy_ensemble),
    "FuzzyNeuralClassifier": ("fuzzy_network_classifier", _migrate_fuzzy_network),
    "GBDTBaseline": ("gbdt_classifier", _migrate_booster),
    "GBDTRegressionBaseline": ("gbdt_regressor", _migrate_booster),
    "RBM": ("rbm", _migrate_rbm),
    "XGBoostBaseline": ("xgboost_classifier", _migrate_booster),
    "XGBoostRegressionBaseline": ("xgboost_regressor", _migrate_booster),
}
# Format-1 class name -> (tag of the record with the same fields, values of its added fields).
_UNCHANGED_RECORDS: dict[str, tuple[str, dict[str, float | None]]] = {
    "Bells": ("bells", {"gap_degree": 0.5}),
    "Calendar": ("calendar", {}),
    "History": ("training_history", {}),
    "LayerStory": ("growth_history", {}),
    "Network": ("network", {}),
    "RuleBase": ("rule_base", {}),
    "Scaler": ("scaler", {"soft_limit": 3.0, "ramps": None}),
    "Words": ("words", {}),
}
# Format-1 classes that are decoded to a LegacyObject for the migration functions to read.
_COMPONENT_CLASSES = {
    *("Blend", "Cascade", "Extractor", "Layer", "LayerScore", "LocalModel", "Partition"),
    *("Selection", "Source", "Spelling", "TableEncoder", "Voter"),
}
