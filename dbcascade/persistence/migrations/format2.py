"""Migration of the records of format 2, which lack the fields that format 3 added."""

from typing import Any

from dbcascade.persistence.names import get_record_class, get_record_fields


def migrate_record(tag: str, content: dict[str, Any]) -> Any:
    """Build the record `tag` from its format-2 fields.

    An added field takes its dataclass default, which therefore must mean the earlier behavior.
    """
    attributes = get_record_fields(tag)
    return get_record_class(tag)(**{attributes[key]: value for key, value in content.items()})
