"""Reading and exporting rule bases. docs/belief-rules.md describes the CSV and YAML formats."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from dbcascade.io.dispatch import open_table
from dbcascade.io.headers import HeaderHints
from dbcascade.io.options import ReadOptions
from dbcascade.models.belief_rules.rule_base import RuleBase
from dbcascade.schema.column_format import Locale
from dbcascade.schema.column_parser import ColumnParser
from dbcascade.schema.type_inference import infer_column_types
from dbcascade.utils.errors import InputError, prefix_errors
from dbcascade.utils.yaml_loader import StrictModel, read_yaml, validate_config

BELIEF_PREFIX = "belief_"  # followed by the grade, in a column name

FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]
UnitFloat = Annotated[float, Field(ge=0, le=1)]


class _RuleSpec(StrictModel):
    when: list[FiniteFloat]
    beliefs: list[UnitFloat]
    weight: UnitFloat = 1


class _RuleBaseSpec(StrictModel):
    attributes: Annotated[list[str], Field(min_length=1)]
    attribute_weights: list[UnitFloat] | None = None
    utilities: list[FiniteFloat] | None = None
    classes: list[str] | None = None
    rules: Annotated[list[_RuleSpec], Field(min_length=1)]


def read_rules(source: Any) -> list[dict[str, Any]]:
    """Return one validated specification per rule base, as a mapping in the YAML format.

    `source` is a file path, a mapping or a list of mappings.
    """
    if not isinstance(source, str | os.PathLike):
        return _validate_specs(source)
    path = Path(source)
    with prefix_errors(source):
        if not path.is_file():
            raise InputError("the rules file does not exist")
        is_yaml = path.suffix in (".yaml", ".yml")
        content = read_yaml(path) if is_yaml else None
    if is_yaml:
        return _validate_specs(content)
    with open_table(path, ReadOptions(), HeaderHints()) as raw_table:
        return _validate_specs(_parse_rules_table(raw_table.read_all(), raw_table.decimal))


def _validate_specs(content: Any) -> list[dict[str, Any]]:
    specs = content if isinstance(content, list) else [content]
    with prefix_errors("rules"):
        return [validate_config(_RuleBaseSpec, spec).model_dump() for spec in specs]


def _parse_rules_table(frame: pd.DataFrame, decimal: str | None) -> list[dict[str, Any]]:
    """Convert the strings of a rules table to one specification per ensemble member."""
    row_labels = frame["rule"].str.strip() if "rule" in frame else pd.Series("", frame.index)
    numeric_columns = [name for name in frame if name != "rule" and not name.endswith("_term")]
    parsers = {name: ColumnParser(frame[name]) for name in numeric_columns}
    inferred_types, _ = infer_column_types(parsers, Locale(), Locale(decimal))
    table = pd.DataFrame(
        {name: parser.read("number", inferred_types[name][1]) for name, parser in parsers.items()},
        frame.index,
    )
    member_ids = table.pop("member").ffill().fillna(1) if "member" in table else np.ones(len(table))
    return [
        _parse_member_table(member_table.dropna(axis=1, how="all"), row_labels[member_table.index])
        for _, member_table in table.groupby(member_ids)
    ]


def _parse_member_table(table: pd.DataFrame, row_labels: pd.Series) -> dict[str, Any]:
    """Return the specification of one rule base. `row_labels` is its `rule` column."""
    belief_columns = [name for name in table if name.startswith(BELIEF_PREFIX)]
    attributes = [name for name in table if name not in (*belief_columns, "rule_weight")]
    if not belief_columns:
        raise InputError(
            "the rules table has no belief columns; expected one for each grade, such as "
            f"{BELIEF_PREFIX}0 and {BELIEF_PREFIX}10"
        )

    def get_labeled_row(label: str, columns: list[str]) -> list[float] | None:
        matching_rows = table.loc[row_labels == label, columns].values.tolist()
        return matching_rows[0] if matching_rows else None

    rules = table[~row_labels.isin(["utility", "attribute_weight"])]
    antecedents = rules[attributes].values.tolist()
    consequents = rules[belief_columns].fillna(0).values.tolist()
    weights = rules.get("rule_weight", pd.Series(1.0, rules.index)).fillna(1).tolist()
    return {
        "attributes": attributes,
        "attribute_weights": get_labeled_row("attribute_weight", attributes),
        "utilities": get_labeled_row("utility", belief_columns),
        "classes": [name.removeprefix(BELIEF_PREFIX) for name in belief_columns],
        "rules": [
            {"when": values, "beliefs": beliefs, "weight": weight}
            for values, beliefs, weight in zip(antecedents, consequents, weights, strict=True)
        ],
    }


def build_rules_table(
    bases: Sequence[RuleBase], feature_names: Sequence[str], grades: Sequence[str]
) -> pd.DataFrame:
    """Return `bases` in the CSV format, which reads back as the same rule bases."""
    belief_columns = [BELIEF_PREFIX + grade for grade in grades]
    records = [
        {"member": member_number} | record
        for member_number, base in enumerate(bases, start=1)
        for record in _build_member_records(base, feature_names, belief_columns)
    ]
    if len(bases) == 1:
        key_columns = ["rule"]
        attribute_indices = bases[0].columns
    else:
        key_columns = ["member", "rule"]
        attribute_indices = np.unique(np.concatenate([base.columns for base in bases]))
    attributes = [feature_names[index] for index in attribute_indices]
    return pd.DataFrame(
        records, columns=[*key_columns, *attributes, "rule_weight", *belief_columns]
    )


def _build_member_records(
    base: RuleBase, feature_names: Sequence[str], belief_columns: list[str]
) -> list[dict[str, Any]]:
    """Return the table rows of `base`: attribute weights, utilities if any, and then the rules."""

    def build_record(label: str, columns: list[str], values: Any) -> dict[str, Any]:
        return {"rule": label, **dict(zip(columns, values, strict=True))}

    attributes = [feature_names[column] for column in base.columns]
    records = [build_record("attribute_weight", attributes, base.attribute_weights)]
    if base.utilities is not None:
        records.append(build_record("utility", belief_columns, base.utilities))
    rule_columns = [*attributes, "rule_weight", *belief_columns]
    rule_values = np.column_stack([base.build_antecedents(), base.rule_weights, base.beliefs])
    for number, values in enumerate(rule_values, start=1):
        records.append(build_record(str(number), rule_columns, values))
    return records
