"""What every group of keys in a policy has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, serialize_by_alias=True
    )

    @classmethod
    def written_keys(cls) -> dict[str, str]:
        """Give each key as it is written, with the name of its attribute."""
        return {field.alias or name: name for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        known = cls.written_keys()
        return {key: value for key, value in written.items() if value is not None or key not in known}
