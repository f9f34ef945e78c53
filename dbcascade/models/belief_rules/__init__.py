"""Belief rule bases: inference, training, ensembles and explanations."""

STORED_TYPES = {
    "brb_adaboost_regressor": "ensembles:BRBAdaBoostRegressor",
    "brb_bagging_regressor": "ensembles:BRBBaggingRegressor",
    "brb_classifier": "estimators:BRBClassifier",
    "brb_regressor": "estimators:BRBRegressor",
    "rule_bases": "model:RuleBaseModel",
    "rule_base": "rule_base:RuleBase",
    "rule_diagnostics": "base:RuleDiagnostics",
}
