import pytest

from dbcascade import InputError
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from tests.io.helpers import load_dataset, read_for_fit, read_for_predict, write_file


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["não", "sim"]),
        ("cp1252", ["größer", "€5"]),
        ("cp1252", ["Genève", "Sion"]),
        ("cp1252", ["£12.50", "£3"]),
        ("cp1252", ["20 °C", "5 m²"]),
        ("cp1250", ["mężczyzna", "Łódź"]),
        ("cp1251", ["да", "нет"]),
        ("gbk", ["良性", "恶性"]),
        ("shift_jis", ["良品", "不良"]),
        ("utf-8", ["não", "良品"]),
        ("utf-16", ["não", "良品"]),
        ("utf-16-be", ["não", "да"]),
    ],
)
def test_encoding_is_detected_and_reported_unless_utf(encoding, labels):
    text = "x,y\n" + "".join(f"0.{i},{labels[i % 2]}\n" for i in range(30))
    frame, raw_table = read_for_fit(write_file(text.encode(encoding)))
    assert frame["y"].tolist() == labels * 15
    if encoding.startswith("utf"):
        assert raw_table.messages == []
    else:
        [message] = raw_table.messages
        assert repr(labels[0]) in message
        assert "set encoding" in message


def test_gbk_header_is_decoded():
    rows = "".join(f"{i % 7}.5,{'良性' if i % 2 else '恶性'}\n" for i in range(30))
    path = write_file(f"肿瘤大小,诊断结果\n{rows}".encode("gbk"))
    assert load_dataset(path, "诊断结果").classes.tolist() == ["恶性", "良性"]


@pytest.mark.parametrize(
    ("encoding", "label"), [("utf-8", "café"), ("cp1252", "café"), ("gbk", "诊断结果")]
)
def test_encoding_is_detected_after_first_chunk(encoding, label):
    text = "x,y\n" + f"0.5,{'a' * 100}\n" * 25_000 + f"0.5,{label}\n"
    frame, _ = read_for_predict(write_file(text.encode(encoding)))
    assert frame["y"].iloc[-1] == label


def test_wrong_encoding_error_names_option():
    with pytest.raises(InputError, match="not valid utf-8 text; set encoding"):
        read_for_fit(write_file("x,y\n1,não\n".encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize("next_encoding", ["cp1250", "utf-8", "utf-16"])
def test_later_file_has_the_training_encoding_unless_utf(next_encoding):
    train_path = write_file("x,y\nČeské Budějovice,a\nPlzeň,b\nMíč,a\n".encode("cp1250"))
    next_path = write_file("x,y\nMíč,a\nGenčve,b\n".encode(next_encoding), "next.csv")
    dataset = read_dataset(train_path, ReadOptions(target="y"), next_path)
    assert dataset.schema.encoding == "cp1250"
    assert dataset.table["x"].tolist()[-2:] == ["Míč", "Genčve"]
