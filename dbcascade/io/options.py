"""User options for reading a file and for predicting its rows."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator

from dbcascade.schema.column_format import Locale
from dbcascade.schema.missing_values import normalize_user_na_values
from dbcascade.utils.yaml_loader import StrictModel


def _ensure_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


ColumnNames = Annotated[list[str], BeforeValidator(_ensure_list)]


class ReadOptions(StrictModel):
    """Options for reading a data file, as listed in docs/column-types.md."""

    target: str | None = None
    task: Literal["classification", "regression"] | None = None
    drop: ColumnNames = []
    keep: ColumnNames = []
    categorical: ColumnNames = []
    text_columns: ColumnNames = []
    na_values: Annotated[list[str], BeforeValidator(normalize_user_na_values)] = []
    group: str | None = None
    weight_column: str | None = None
    time_column: str | None = "auto"
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    label_case: Literal["keep", "merge"] | None = None
    na_label: Literal["keep", "missing"] | None = None

    @field_validator("time_column")
    @classmethod
    def _parse_none(cls, name: str | None) -> str | None:
        """Accept "none", which YAML reads as a string."""
        return None if name and name.lower() == "none" else name

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(
                f"expected a text encoding such as utf-8, cp1252 or gbk, got {name!r}"
            ) from None
        return name and codecs.lookup(name).name

    @property
    def fold_column(self) -> str | None:
        """The column of test folds, which only the protocol of an experiment sets."""
        return None

    @property
    def locale(self) -> Locale:
        return Locale(self.decimal, self.day_first)


class PredictOptions(ReadOptions):
    """The read options, and those that apply only to `predict`."""

    allow_shift: ColumnNames = []
    # These override a cascade's decision rule.
    positive: Any = None
    min_recall: float | None = None
    min_precision: float | None = None
    costs: dict[Any, Any] | None = None

    @property
    def decision_rule_options(self) -> dict[str, Any]:
        """The decision-rule options that the user set."""
        names = {"positive", "min_recall", "min_precision", "costs"}
        return self.model_dump(include=names, exclude_unset=True)
