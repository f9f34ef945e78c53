"""Gradient boosting with XGBoost and LightGBM behind one interface."""
