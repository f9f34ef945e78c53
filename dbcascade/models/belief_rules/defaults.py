"""Tuning constants and size limits of belief rule bases."""

import numpy as np

# Rule bases
MAX_RULES = 2000
N_REGRESSION_GRADES = 5
INITIAL_RULE_WEIGHT = 0.5
MIN_CLASS_PROBABILITY = 1e-6

# The number of reference values when `reference_values` is "auto"
ROWS_PER_RULE = 10
MAX_TARGET_RULES = 300
MAX_AUTO_REFERENCE_VALUES = 9

# Lower bounds of the free parameters during training
MIN_BELIEF = 1e-9
MIN_WEIGHT = 1e-3
MIN_INTERVAL_FRACTION = 1e-3  # of the range of the reference values or utilities

# Optimizers
RELATIVE_TOLERANCE = 1e-8
MAX_SLSQP_PARAMETERS = 2000  # SLSQP stores a dense Hessian, and each step takes cubic time
# With more rules, L-BFGS-B takes smaller steps in the parameters that all rules share, in which the
# loss has a much higher curvature. That about halves the iterations that reach a given error.
MAX_UNSCALED_RULES = 8
SHARED_PARAMETER_SCALES = {"attribute_weights": 0.25, "reference_values": 0.125, "utilities": 0.125}
INITIAL_STEP_SIZE = 0.05  # of sign descent
MIN_STEP_SIZE = 1e-9
POPULATION_SIZE = 50
POPULATION_STD = 0.1
MUTATION_FACTOR = 0.5  # SciPy's default, up to 1, disperses a population in many dimensions
# The standard constriction coefficients, with which a particle swarm converges.
SWARM_INERTIA = 0.7298
SWARM_ACCELERATION = 1.49618

# Ensembles
MAX_MEMBER_ROWS = 2500
LARGE_DATA_ROWS = 2 * MAX_MEMBER_ROWS  # with more rows, members sample mostly different ones
# Divisors of `max_iter`
LARGE_DATA_ITERATION_DIVISOR = 8  # for a member that starts from the previous one on large data
INDEPENDENT_ITERATION_DIVISOR = 2  # for independent members that L-BFGS-B trains
MAX_IMPORTANCE_ROWS = 5000  # for the forest that scores the attributes
MAX_STACKING_ELEMENTS = 20_000  # rows times classes
MIN_STACKING_ROWS = 500
MAX_KMEANS_ITERATIONS = 100


def choose_reference_value_count(n_rows: int, n_attributes: int, is_classification: bool) -> int:
    """Return the reference values per attribute that give about one rule per `ROWS_PER_RULE` rows.

    A class may lie in the middle of an attribute's range, which takes three values to represent.
    """
    min_count = 3 if is_classification and n_attributes <= 5 else 2
    n_rules = min(n_rows / ROWS_PER_RULE, MAX_TARGET_RULES)
    count = n_rules ** (1 / n_attributes) + 0.3  # rounds up from a fractional part of 0.7
    return int(np.clip(count, min_count, MAX_AUTO_REFERENCE_VALUES))
