"""A large row of the ledger is stored as its difference from an earlier row of the same pull request.

Evidence only accumulates, so whole rows would take space in the square of the number of pushes. Counting from
the last whole row, row n builds on row n with its lowest bit cleared: 12 on 8, and 8 on 0. Reading row n so
takes about log2(n) others, and no row is ever rewritten.

Such a row's `snapshot` column is `<id of its base>:<n>:<base64 of a Zstandard frame>`. The frame holds the
decision and the snapshot, a line each, and has the base's two lines as its dictionary.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Text, cast, exists, select

from crossgate.store.db.rows import to_json
from crossgate.store.db.tables import decisions
from crossgate_checks.decision import Decision
from crossgate_checks.model.snapshot import Snapshot

AnyRow = Row[*tuple[Any, ...]]
# A usual row is smaller than this, and stays plain JSON.
_LARGE = 4000
# Lower levels lose their place in long lists of similar items, and store much of them again.
_LEVEL = 9
_STORED = select(*decisions.c["id", "decision", "snapshot"])
_later = decisions.alias("later")
IS_A_BASE = exists().where(
    _later.c.repository_id == decisions.c.repository_id,
    _later.c.number == decisions.c.number,
    _later.c.id > decisions.c.id,
    _later.c.snapshot.startswith(cast(decisions.c.id, Text) + ":"),
)


class Whole(NamedTuple):
    """A row's JSON, and its n."""

    decision: str
    snapshot: str | None
    place: int = 0

    @property
    def lines(self) -> bytes:
        return f"{self.decision}\n{self.snapshot or ''}".encode()


def columns(
    connection: Connection, previous_id: int | None, decision: Decision, snapshot: Snapshot | None
) -> dict[str, str | None]:
    """Give the `decision` and `snapshot` columns for the row that follows `previous_id`."""
    whole = Whole(to_json(decision), to_json(snapshot) if snapshot else None)
    lines, earlier = whole.lines, {}
    if snapshot and len(lines) > _LARGE:
        # Retention keeps the previous row and its bases, since the pull request still points to it.
        previous = connection.execute(_STORED.where(decisions.c.id == previous_id)).all()
        earlier = _with_bases(connection, previous)
    if previous_id not in earlier:
        return {"decision": whole.decision, "snapshot": whole.snapshot}
    place = earlier[previous_id].place + 1
    base_id = next(id for id, each in earlier.items() if each.place == place & (place - 1))
    frame = _compress(lines, earlier[base_id].lines)
    # Keep the rules' names in plain JSON, since `heads_judged_while_paused` searches for one.
    rules = [{"rule": need.rule} for need in decision.person_required]
    outline: dict[str, object] = {
        "verdict": decision.verdict,
        "reason": decision.reason,
        "person_required": rules,
    }
    if decision.spot_check:  # So that a query can count these too.
        outline |= {"spot_check": decision.spot_check, "builders": decision.builders}
    return {"decision": to_json(outline), "snapshot": f"{base_id}:{place}:{b64encode(frame).decode()}"}


def restored(connection: Connection, rows: Sequence[AnyRow]) -> list[tuple[AnyRow, Whole]]:
    """Give each row with its whole JSON. A row whose base retention has just deleted is left out."""
    found = _with_bases(connection, rows)
    return [(row, found[row.id]) for row in rows if row.id in found]


def _with_bases(connection: Connection, rows: Sequence[AnyRow]) -> dict[int, Whole]:
    stored = batch = {row.id: row for row in rows}
    while wanted := {base_id for row in batch.values() if (base_id := _base_id(row))} - stored.keys():
        batch = {row.id: row for row in connection.execute(_STORED.where(decisions.c.id.in_(wanted)))}
        stored = stored | batch
    found: dict[int, Whole] = {}
    for id, row in sorted(stored.items()):
        if (base_id := _base_id(row)) is None:
            found[id] = Whole(row.decision, row.snapshot)
        elif base_id in found:
            _, place, frame = row.snapshot.split(":")
            decision, snapshot = _decompress(b64decode(frame), found[base_id].lines).decode().split("\n")
            found[id] = Whole(decision, snapshot, int(place))
    return found


def _base_id(row: AnyRow) -> int | None:
    return int(row.snapshot.partition(":")[0]) if row.snapshot and row.snapshot[0].isdigit() else None


def _compress(lines: bytes, base: bytes) -> bytes:
    import zstandard as zstd  # Most runs never meet a large row.

    bits = (len(base) + len(lines)).bit_length()  # By default, a match is sought only in the last 2 MB.
    reach = zstd.ZstdCompressionParameters.from_level(
        _LEVEL, source_size=len(lines), dict_size=len(base), window_log=bits, write_checksum=True
    )
    dictionary = zstd.ZstdCompressionDict(base, zstd.DICT_TYPE_RAWCONTENT)
    return zstd.ZstdCompressor(dict_data=dictionary, compression_params=reach).compress(lines)


def _decompress(frame: bytes, base: bytes) -> bytes:
    import zstandard as zstd

    return zstd.ZstdDecompressor(zstd.ZstdCompressionDict(base, zstd.DICT_TYPE_RAWCONTENT)).decompress(frame)
