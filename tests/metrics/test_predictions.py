import numpy as np

from dbcascade.metrics.predictions import Predictions

ENCODED = Predictions(
    values=np.array([0, 1]),
    classes=np.arange(2),
    probabilities=np.array([[0.8, 0.2], [0.3, 0.7]]),
    votes=np.array([[0], [1]]),
)


def test_align_classes_gives_unseen_class_zero_probability():
    predictions = ENCODED.decode_labels(np.array(["a", "c"]))
    frame = predictions.align_classes(np.array(["a", "b", "c"])).to_frame()
    assert frame.to_dict("list") == {
        "prediction": ["a", "c"],
        "vote_1": ["a", "c"],
        "p_a": [0.8, 0.3],
        "p_b": [0, 0],
        "p_c": [0.2, 0.7],
    }


def test_concatenate_restores_rows_split_by_take():
    batches = [ENCODED.take(np.array([index])) for index in range(2)]
    assert Predictions.concatenate(batches).to_frame().equals(ENCODED.to_frame())
