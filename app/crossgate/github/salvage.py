"""Take from a reply all that is usable, and note where something was not.

GitHub may give null for a list's item and for most fields, and text that no database can store.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_origin

import msgspec
from msgspec import inspect

from crossgate.github.errors import NotGivenError
from crossgate.github.shapes import Essential

T = TypeVar("T")
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
# Replaces a null that an error caused, so that it is not taken to mean "there is none".
_WITHHELD = object()


@dataclass(slots=True)
class _Flaws:
    lost: bool = False
    # How many values were lost or escaped: in all, and inside connections.
    in_all: int = 0
    in_lists: int = 0

    def note_loss(self) -> None:
        self.lost = True
        self.in_all += 1


class _NullError(Exception):
    """A required value is null, so the nearest list item or optional field around it is dropped."""


_Mend = Callable[[Any, _Flaws], Any]


def salvage(data: Any, shape: type[T], *, partly: bool = False, strict: bool = True) -> T:
    """Convert a reply to a shape.

    A lost value raises NotGivenError, unless `partly`. Then it sets `flawed` on the shapes around it, which
    the caller must check.
    """
    flaws = _Flaws()
    try:
        data = _mender_for(shape)(data, flaws)  # type: ignore[arg-type]
    except _NullError:
        raise NotGivenError from None
    if flaws.lost and not partly:
        raise NotGivenError
    return msgspec.convert(data, shape, strict=strict)


def withhold(data: Any, path: Sequence[str | int]) -> None:
    """Mark the null that an error at this path left, which may be further up."""
    for step in path:
        if data[step] is None or data[step] is _WITHHELD:
            data[step] = _WITHHELD
            return
        data = data[step]


@cache
def _mender_for(shape: type) -> _Mend:
    return _mender(inspect.type_info(shape))


def _mender(kind: inspect.Type) -> _Mend:
    match kind:
        case inspect.StructType():
            return _for_struct(kind)
        case inspect.ListType():
            return _for_list(_mender(kind.item_type))
        case inspect.DictType():
            each = _mender(kind.value_type)
            return lambda value, flaws: {key: each(item, flaws) for key, item in _given(value).items()}
        case inspect.UnionType(types=(only, inspect.NoneType())):
            return _for_optional(_mender(only))
        case inspect.StrType():
            return _text
    return lambda value, _: value if value is None and _takes_null(kind) else _given(value)


def _takes_null(kind: inspect.Type) -> bool:
    return isinstance(kind, inspect.AnyType | inspect.CustomType) or getattr(kind, "includes_none", False)


def _given(value: Any) -> Any:
    if value is None or value is _WITHHELD:
        raise _NullError
    return value


def _text(value: Any, flaws: _Flaws) -> Any:
    # Escapes keep different texts different, which the digest of a diff relies on.
    text, count = _UNSTORABLE.subn(_escape, _given(value))
    flaws.in_all += count
    return text


def _escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _for_optional(mend: _Mend) -> _Mend:
    def optional(value: Any, flaws: _Flaws) -> Any:
        try:
            return None if value is None else mend(value, flaws)
        except _NullError:
            flaws.note_loss()
            return None

    return optional


def _for_list(mend: _Mend) -> _Mend:
    def each(value: Any, flaws: _Flaws) -> Any:
        kept = []
        for item in [None] if value is None or value is _WITHHELD else value:
            try:
                kept.append(mend(item, flaws))
            except _NullError:
                flaws.note_loss()
        return kept

    return each


def _for_struct(kind: inspect.StructType) -> _Mend:
    fields = {field.encode_name: _mender(field.type) for field in kind.fields}
    is_connection, notes_flaws = "nodes" in fields, "flawed" in fields

    def struct(value: Any, flaws: _Flaws) -> Any:
        if is_connection and (value is None or value is _WITHHELD):
            value = {"nodes": None}
        in_all, in_lists = flaws.in_all, flaws.in_lists
        mended = {name: fields[name](item, flaws) for name, item in _given(value).items() if name in fields}
        # A connection is flawed by anything inside it. Another shape is flawed only by what is outside its
        # connections.
        if is_connection:
            flaws.in_lists = in_lists + flaws.in_all - in_all
            mended["flawed"] = flaws.in_all > in_all
        elif notes_flaws:
            mended["flawed"] = flaws.in_all - in_all > flaws.in_lists - in_lists
        return mended

    def essential(value: Any, flaws: _Flaws) -> Any:
        try:
            return struct(value, flaws)
        except _NullError:
            raise NotGivenError from None

    return essential if issubclass(get_origin(kind.cls) or kind.cls, Essential) else struct
