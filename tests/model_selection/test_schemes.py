import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.model_selection.schemes import TimeScheme


@given(st.lists(st.sampled_from([np.nan, *range(12)]), min_size=1, max_size=60))
def test_forward_splits_train_on_all_earlier_rows_and_no_others(values):
    times = np.array(values, float)
    splits = TimeScheme("time", times).make_splits(times, np.random.default_rng(0))
    assert bool(splits) == (len(np.unique(times[~np.isnan(times)])) >= 2)
    for train, test in splits:
        assert len(train) and len(test)
        np.testing.assert_array_equal(train, np.flatnonzero(times < times[test].min()))
