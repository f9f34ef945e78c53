"""The deep-belief boosting cascade: three DBNs, feature selection, boosting layers and a vote."""

STORED_TYPES = {
    "cascade_classifier": "estimators:DeepBeliefCascadeClassifier",
    "cascade_regressor": "estimators:DeepBeliefCascadeRegressor",
    "boosting_cascade_classifier": "estimators:BoostingCascadeClassifier",
    "boosting_cascade_regressor": "estimators:BoostingCascadeRegressor",
    "dbn_feature_extractor": "transformer:DBNFeatureExtractor",
    "cascade": "model:Cascade",
    "layer": "model:Layer",
    "fold_learner": "model:FoldLearner",
    "extractor": "extractor:FeatureExtractor",
    "kernel": "kernel_ridge:KernelRidgeModel",
    "crosses": "feature_crosses:FeatureCrossModel",
    "linear_fallback": "fallbacks:LinearModel",
    "booster_fallback": "fallbacks:PlainBooster",
    "tree_blend": "tree_blend:TreeBlend",
    "text_model": "text:TextModel",
    "cascade_diagnostics": "training:CascadeDiagnostics",
    "layer_score": "depth:LayerScore",
    "extractor_diagnostics": "extractor_training:ExtractorDiagnostics",
    "unit_scores": "unit_selection:UnitScores",
}
