"""Box assignment and weights of a fuzzy partition."""

import numpy as np

from dbcascade.models.fuzzy.partition import Partition

PARTITION = Partition(
    axes=None, centres=np.array([[0.0, 0], [2, 0]]), reaches=np.full((2, 2), 2.0), sharpness=None
)


def test_row_in_two_boxes_gets_triangular_weights():
    inputs = np.array([[0.5, 1]])
    assert PARTITION.assign_boxes(inputs).tolist() == [[True, True]]
    np.testing.assert_allclose(PARTITION.compute_weights(inputs), [[0.75, 0.25]])


def test_row_outside_every_box_falls_back_to_cmeans_memberships():
    inputs = np.array([[0.5, 1], [6, 0]])
    assert PARTITION.assign_boxes(inputs)[1].tolist() == [False, True]
    np.testing.assert_allclose(PARTITION.compute_weights(inputs)[1], [16 / 52, 36 / 52])
