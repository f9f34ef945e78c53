"""Bell membership functions, against scikit-fuzzy."""

import numpy as np
import skfuzzy

from dbcascade.models.fuzzy.memberships import Bells


def test_bells_match_scikit_fuzzy():
    values = np.linspace(0, 10, 21)
    bells = Bells(centres=np.array([[5.0]]), widths=np.array([[2.0]]), slopes=np.array([[3.0]]))
    np.testing.assert_allclose(bells(values[:, None]).ravel(), skfuzzy.gbellmf(values, 2, 3, 5))
