"""One finding of doctor's. These field names are the JSON output."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    status: Literal["PASS", "WARN", "FAIL"]
    check: str
    detail: str
    fix: str | None = None
    host: str | None = None
