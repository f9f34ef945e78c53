"""Numpydoc entries that several estimators share, so that each is written once."""

import inspect
from collections import ChainMap
from collections.abc import Callable, Mapping
from string import Template

COMMON_ENTRIES = {
    "common_parameters": """
        keep : list of str or int, or None
            Columns to use as features although they look like identifiers. For an array, give
            zero-based column indices.
        text_columns : list of str or int, or None
            Columns to read as text whatever their values, given as in `keep`.
        na_values : list of str or float, or None
            More values that mean a missing value in any column of `X`, such as -999 or "unknown".
        random_state : int, RandomState or None
            The random seed. A seed gives the same model for any number of threads.
        """,
    "common_attributes": """
        schema_ : Schema
            The type and format of each column, and the class labels, as inferred by `fit`.
        set_aside_ : dict
            The excluded columns, such as identifiers, each with the reason for its exclusion.
        n_features_in_ : int
            The number of columns passed to `fit`.
        feature_names_in_ : ndarray of str
            The column names passed to `fit`. Defined only if `X` had column names.
        """,
    "class_weight": """
        class_weight : "balanced", dict or None
            Class weights for imbalanced data. "balanced" gives every class the same total weight.
            A dict maps labels to weights.
        """,
    "decision_parameters": """
        metric : str or callable
            The metric for which the decision rule is tuned on out-of-fold predictions, such as
            "macro_f1", "balanced_accuracy" or a scikit-learn scorer of predicted labels. The
            probabilities are unchanged, so `predict` may then differ from their argmax.
        positive : label or None
            The class that the estimate and `explain` describe. With two classes and `costs`, it
            defaults to the class that is costlier to miss.
        min_recall : float or None
            The recall of the `positive` class that `predict` must reach.
        min_precision : float or None
            The precision of the `positive` class that `predict` must reach.
        costs : dict or None
            Misclassification costs, as {true label: {predicted label: cost}}. `predict` then
            returns the class with the lowest expected cost. An unlisted error costs 1, and a
            correct prediction 0.
        """,
    "decision_time_column": """
        time_column : str, "auto" or None
            The column by which a decision rule is validated forward in time. "auto" uses a date,
            year or period column if forward splits score clearly worse than random ones.
        """,
    "classes_": """
        classes_ : ndarray
            The sorted class labels.
        """,
    "target_parameters": """
        loss : {"auto", "squared_error", "absolute_error", "poisson", "quantile"}
            The training loss. "absolute_error" predicts the median, "quantile" a quantile, and the
            others the mean. "auto" is "poisson" for a non-negative target with a long right tail,
            and otherwise "squared_error".
        quantile : float or None
            The quantile that `loss="quantile"` predicts, between 0 and 1.
        keep_outliers : bool
            Whether to train on rows whose target lies far beyond the tail of the other targets and
            is not explained by the features. False excludes them as data errors.
        """,
    "outliers_": """
        outliers_ : ndarray of int
            The indices of the training rows that were excluded as target outliers.
        """,
    "n_jobs": """
        n_jobs : int or None
            The number of threads. None uses every CPU. Predictions do not depend on it.
        """,
    "device": """
        device : {"cpu", "cuda"}
            The device that trains the networks. The fitted model always predicts on a CPU.
        """,
    "recipe": """
        recipe : {"modern", "paper"}
            The set of default hyperparameters. "paper" takes the scaling, the activation and the
            training settings from the method's paper.
        """,
    "fit_parameters": """
        X : data frame or array of shape (n_rows, n_columns)
            The features. A data frame may hold categories, dates, text and missing values.
        y : array of shape (n_rows,)
            The target of each row.
        sample_weight : array of shape (n_rows,), optional
            Non-negative row weights. Rows with weight zero are excluded.
        groups : array of shape (n_rows,), optional
            Group labels. No random inner split separates the rows of a group.
        """,
}


def fill_docstring[T](*entry_tables: Mapping[str, str]) -> Callable[[T], T]:
    """Return a decorator that replaces each `$name` in a docstring with the entry of that name.

    Names are looked up in `entry_tables`, and then in `COMMON_ENTRIES`.
    """
    entries = ChainMap(*map(dict, entry_tables), COMMON_ENTRIES)
    dedented = {name: inspect.cleandoc(text).strip() for name, text in entries.items()}

    def decorate(documented: T) -> T:
        template = Template(inspect.cleandoc(documented.__doc__ or ""))
        documented.__doc__ = template.substitute(dedented)
        return documented

    return decorate
