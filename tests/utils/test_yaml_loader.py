import pytest

from dbcascade import InputError
from dbcascade.utils.yaml_loader import StrictModel, parse_yaml, validate_config


class Item(StrictModel):
    size: int


class Config(StrictModel):
    items: list[Item] | None = None


def test_parse_yaml_keeps_ambiguous_scalars_as_strings():
    values = parse_yaml("[no, on, 01, 2024-01-01, 1e-3, true, 7]")
    assert values == ["no", "on", "01", "2024-01-01", 0.001, True, 7]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("items: [{sise: 1}]", "items.0: unknown key 'sise'; the nearest is 'size'"),
        ("items: [{}]", "items.0: the key 'size' is required"),
        ("items: [3]", "items.0: expected a mapping of keys and values, got 3"),
        ("items: [{size: x}]", "items.0.size: 'x' should be a valid integer"),
        ("items: []\nitems: []", "line 2: duplicate key 'items'"),
    ],
)
def test_invalid_config_error_gives_location(text, expected_message):
    with pytest.raises(InputError, match=f"^{expected_message}"):
        validate_config(Config, parse_yaml(text))
