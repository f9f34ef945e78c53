import numpy as np
import pandas as pd

from dbcascade.experiment.ranking import normalize_scores


def test_normalized_score_is_one_for_best_model_and_zero_for_baseline():
    scores = pd.DataFrame([[0.9, 0.7, 0.4], [-2.0, -1.0, -4.0], [0.5, 0.4, 0.5]])
    normalized = normalize_scores(scores, pd.Series([0.5, -5.0, 0.5]))
    np.testing.assert_allclose(normalized, [[1, 0.5, 0], [0.75, 1, 0.25], [np.nan] * 3])
