"""Baseline models from other libraries, with the same input handling as the other models."""

STORED_TYPES = {
    "dbn_xgboost_classifier": "boosters:DBNXGBoostBaseline",
    "dbn_xgboost_regressor": "boosters:DBNXGBoostRegressionBaseline",
    "gbdt_classifier": "boosters:GBDTBaseline",
    "gbdt_regressor": "boosters:GBDTRegressionBaseline",
    "xgboost_classifier": "boosters:XGBoostBaseline",
    "xgboost_regressor": "boosters:XGBoostRegressionBaseline",
    "boosted_trees": "boosters:BoostedTrees",
    "trees_on_network": "boosters:TreesOnNetwork",
}
