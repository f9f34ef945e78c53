"""Pickling of records without their caches."""

from dataclasses import fields
from typing import Any


class CacheFreePickling:
    """A mixin for a dataclass whose cached properties are too large to pickle or copy."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
