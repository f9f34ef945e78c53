import pytest

from dbcascade import InputError
from tests.io.helpers import is_na_literal, read_for_fit, write_file


def write_arff(rows, second_type="string"):
    """Write a file with the attributes x (real), 's s' (`second_type`) and y (nominal)."""
    header = (
        f"% c\n@RELATION r\n@attribute x real\n@attribute 's s' {second_type} % c\n"
        "@attribute y\t{a, 'b c'}\n@data % c\n"
    )
    return write_file(f"{header}{rows}\n", "table.arff")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1,s,a % checked, twice", ["1", "s", "a"]),
        ("1\t's t'\ta", ["1", "s t", "a"]),
        (r"1, 'it\'s 5%,\n\t{1}', 'b c'", ["1", "it's 5%,\n\t{1}", "b c"]),
        ("?,New York,a", ["", "New York", "a"]),
        ("1,s,a,{2}", ["1", "s", "a"]),
        ("{1 'u, v'}", ["0", "u, v", "a"]),
        ("{0 ?, 2 'b c'}, {3}", ["", "", "b c"]),
    ],
)
def test_read_arff_parses_dense_and_sparse_rows(line, expected):
    frame, raw_table = read_for_fit(write_arff(line))
    assert list(frame) == ["x", "s s", "y"]
    assert raw_table.categorical == ["y"]
    assert frame.to_numpy().tolist() == [expected]


@pytest.mark.parametrize(
    ("date_format", "value", "expected"),
    [
        ("yy-MM-dd", "21-01-16", "2021-01-16"),
        ("yyyyMMdd", "20210116", "2021-01-16"),
        ("dd MMM yyyy'T'h:mm a", "02 Jan 2021T1:05 PM", "2021-01-02 13:05:00"),
        ("HH.mm", "08.30", "08:30:00"),
    ],
)
def test_read_arff_uses_declared_date_format(date_format, value, expected):
    frame, _ = read_for_fit(write_arff(f"1,'{value}',a", f'date "{date_format}"'))
    assert frame["s s"].tolist() == [expected]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,?,a,{2}", "instance weight is 2"),
        ("1,a", "2 values for 3"),
        ("{3 1}", "not a sparse row"),
        ("1,2021,a", "declared date format"),
    ],
)
def test_read_arff_error_names_row(line, message):
    with pytest.raises(InputError, match=f"data row 2: .*{message}"):
        read_for_fit(write_arff(f"1,?,a\n{line}", "date yyyy-MM-dd"))


@pytest.mark.parametrize(("data_type", "expected"), [("{NA,EU}", True), ("numeric", False)])
def test_na_is_literal_unless_attribute_is_numeric(data_type, expected):
    path = write_file(f"@attribute y {data_type}\n@data\nNA\n", "table.arff")
    assert is_na_literal(path) == expected


def test_read_arff_accepts_keel_variant():
    header = "@relation k\n@attribute V real[0, 1]\n@attribute Class{5%, 10%}\n"
    text = f"{header}@inputs V\n@outputs Class\n@data\n0.5, 5%\n<null>, 10%\n"
    frame, _ = read_for_fit(write_file(text, "table.dat"), "Class")
    assert frame.to_dict("list") == {"V": ["0.5", ""], "Class": ["5%", "10%"]}
