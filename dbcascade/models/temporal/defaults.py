"""Default hyperparameters of the temporal model."""

from typing import Any, NamedTuple

from dbcascade.base.regression_objectives import PoissonObjective

DAYS_PER_YEAR = 365.25
# A calendar feature is used only if the training period has at least this many days.
MIN_SEASONAL_DAYS = 330
MIN_DAYS_BY_DATE_PART = {"month": MIN_SEASONAL_DAYS, "day": 90, "weekday": 14, "hour": 2}
MAX_TIME_CORRELATION = 0.9  # a feature that follows time more closely is another time index
RECENCY_DECAY = 1.0  # row weights fall by a factor of e to this power over the training period

# Each fit samples rows so that rows times features times margins stay within this budget.
MAX_CELLS = 3_000_000
MIN_SAMPLE_ROWS = 3000
MAX_SAMPLE_ROWS = 60_000

# A log link is tried if the target's mean in the last quarter of the rows is this many times that
# in the first.
MIN_LOG_LINK_GROWTH = 2.0
MAX_LOG_LINK_PREDICTION = 1000  # as a multiple of the largest training target

# The additive model
N_HARMONICS = 3
ROWS_PER_KNOT = 60
MAX_KNOTS = 8
MAX_LEVELS = 60  # a number with this few values gets a level for each, besides its spline
ROWS_PER_LEVEL = 20
# L2 penalties by kind of input, against a loss that is summed over rows.
PENALTIES = {
    "intercept": 1e-6,
    "trend": 0.01,
    "season": 1.0,
    "shift": 0.1,
    "spline": 2.0,
    "level": 2.0,
    "level_trend": 3.0,
    "level_season": 20.0,
}
MAX_NEWTON_STEPS = 4
NEWTON_TOLERANCE = 0.02  # on the standard deviation of a step's change in the margins
MAX_CONJUGATE_GRADIENT_STEPS = 30

# The number of periods whose mean residuals give a member's level correction.
MIN_LEVEL_PERIODS = 10
MAX_LEVEL_PERIODS = 40
# A level shift needs this many periods in all, and on each side.
MIN_PERIODS_FOR_SHIFT = 25
MIN_SHIFT_PERIODS = 3
# A shift, or the harmonics beside it, must reduce the squared error of the periods to this ratio.
MAX_SHIFT_ERROR_RATIO = 0.65
MAX_SEASON_ERROR_RATIO = 0.55
MIN_REPEATED_SEASON_DAYS = 730  # from which no shift can imitate a season


class TreeMember(NamedTuple):
    """One booster among the members."""

    params: dict[str, Any]  # overrides of `TREE_PARAMS`
    fits_residuals: bool = False  # of the additive model
    reads_time: bool = False  # otherwise recent rows get more weight


MIN_POSSIBLE_LEAVES = 50  # on a small table, `min_data_in_leaf` is lowered to allow this many
TREE_PARAMS = {
    "num_leaves": 31,
    "max_bin": 127,
    "feature_fraction": 0.7,
    "min_data_in_leaf": 15,
    "min_data_in_bin": 1,
    "lambda_l2": 1.0,
}


class TemporalConfig(NamedTuple):
    """The members of one temporal model. The last one reads the time index."""

    direction: int  # 1 for later rows, -1 for earlier rows, 0 for rows without a time
    tree_members: list[TreeMember]
    n_rounds: int
    learning_rate: float
    sample_fraction: float = 1.0  # of the rows that `MAX_CELLS` allows
    min_sample_rows: int = MIN_SAMPLE_ROWS
    # The fit on all rows has this many times the rounds of a split's, with smaller steps.
    final_round_factor: int = 1
    log_link: PoissonObjective | None = None  # replaces the objective of the data


# No member wins on every table: the time index is essential on some and harmful on others.
LATER_ROWS = TemporalConfig(
    direction=1,
    tree_members=[
        TreeMember({}, fits_residuals=True),
        TreeMember({"num_leaves": 6}, fits_residuals=True, reads_time=True),
        TreeMember({}),
        TreeMember({"extra_trees": True, "num_leaves": 63, "min_data_in_leaf": 5}),
        TreeMember({}, reads_time=True),
    ],
    n_rounds=60,
    learning_rate=0.18,
    final_round_factor=2,
)
# The other kinds of rows are rare, so their models are small.
LATER_ROWS_OF_UNSEEN_GROUPS = TemporalConfig(
    direction=1,
    tree_members=[TreeMember({}, fits_residuals=True), TreeMember({}, reads_time=True)],
    n_rounds=25,
    learning_rate=0.25,
    sample_fraction=0.2,
    min_sample_rows=1500,
)
EARLIER_ROWS = LATER_ROWS_OF_UNSEEN_GROUPS._replace(direction=-1)
UNDATED_ROWS = LATER_ROWS_OF_UNSEEN_GROUPS._replace(direction=0)
N_UNDATED_FOLDS = 2
MIN_UNDATED_ROWS = 50  # with this many, they show how rows without a time differ from the others

# The fractions of the trend that continue after the training period. The blend interpolates them.
TREND_FACTORS = (0.0, 1.0)
N_SELECTION_STEPS = 20

# The main model is not validated forward, as that would multiply the fit time. It is a stronger
# form of the member that reads the time index, and takes over this fraction of that one's weight.
MAIN_MODEL_FRACTION = 0.7
# Bounds on the relative increase of the error over the validated horizon.
MIN_ERROR_GROWTH = 0.15
MAX_ERROR_GROWTH = 4.0
