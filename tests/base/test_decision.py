"""The plurality vote, on probabilities of shape (n_learners, n_rows, n_classes)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.base.decision import compute_plurality_vote, compute_vote_probabilities


def test_tied_vote_selects_higher_mean_probability():
    probabilities = np.array([[0.51, 0.49], [0.51, 0.49], [0.1, 0.9], [0.4, 0.6]])[:, None]
    assert compute_plurality_vote(probabilities).tolist() == [1]


def test_tie_break_considers_only_tied_classes():
    probabilities = np.array([[0.6, 0, 0.4]] * 2 + [[0, 0.55, 0.45]] * 2)[:, None]
    assert compute_plurality_vote(probabilities).tolist() == [0]


def test_vote_overrides_one_confident_learner():
    probabilities = np.array([[0.5, 0.4, 0.1]] * 3 + [[0, 1, 0]])[:, None]
    vote_probabilities = compute_vote_probabilities(probabilities, 1e-6)
    np.testing.assert_allclose(vote_probabilities, [[0.4625, 0.4625, 0.075]], atol=1e-5)
    assert vote_probabilities.argmax() == 0


@given(st.integers(0, 2**31), st.integers(2, 6))
def test_vote_probabilities_are_consistent_with_vote(seed, n_classes):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(n_classes), (4, 50))
    votes = compute_plurality_vote(probabilities)
    vote_probabilities = compute_vote_probabilities(probabilities, 1e-6)
    np.testing.assert_array_equal(vote_probabilities.argmax(axis=1), votes)
    np.testing.assert_allclose(vote_probabilities.sum(axis=1), 1)

    mean_probabilities = probabilities.mean(axis=0)
    is_consistent = mean_probabilities.argmax(axis=1) == votes
    np.testing.assert_array_equal(
        vote_probabilities[is_consistent], mean_probabilities[is_consistent]
    )
