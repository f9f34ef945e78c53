import numpy as np
import pytest

from dbcascade import InputError
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.io.schema_reader import read_with_schema

OPTIONS = ReadOptions(target="y", weight_column="Weight")


@pytest.fixture
def write_weights(tmp_path):
    def write_table(weights, name="train.csv"):
        rows = [
            f"{index * 7 % 5};{weight};{'ab'[index % 2]}" for index, weight in enumerate(weights)
        ]
        path = tmp_path / name
        path.write_text("\n".join(["x;weight;y", "9;-1;", *rows]))
        return path

    return write_table


def test_weights_follow_their_rows_and_are_not_a_feature(write_weights):
    test_path = write_weights(["7", "8"], "test.csv")
    dataset = read_dataset(write_weights(["1,5", "0", "2", "3"]), OPTIONS, test_path)
    assert dataset.schema.names == ["x"]
    assert dataset.schema.weight_column == "weight"
    assert dataset.sample_weight.tolist() == [1.5, 0, 2, 3, 7, 8]
    assert dataset.take(np.array([4, 0])).sample_weight.tolist() == [7, 1.5]


def test_weight_column_is_optional_in_later_files(write_weights, tmp_path):
    train_path = write_weights(["1", "2"])
    schema = read_dataset(train_path, OPTIONS).schema
    (tmp_path / "next.csv").write_text("x\n3\n")
    [without_weights], _ = read_with_schema(schema, tmp_path / "next.csv", ReadOptions(), list)
    batches, _ = read_with_schema(schema, train_path, ReadOptions(), list)
    assert without_weights.raw_weights is None
    assert [float(value) for batch in batches for value in batch.raw_weights] == [-1, 1, 2]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (["1", "-2"], "'weight' is '-2' in data row 3"),
        (["1", ""], "'weight' is empty in data row 3"),
        (["1", "heavy"], "'weight' is 'heavy' in data row 3"),
        (["inf", "1"], "'weight' is 'inf' in data row 2"),
        (["", ""], "'weight' is empty in data row 2"),
        (["0", "0"], "'weight' is 0 in every row"),
    ],
)
def test_invalid_weights_are_rejected(write_weights, weights, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_weights(weights), OPTIONS)
