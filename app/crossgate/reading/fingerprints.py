"""Read a diff's fingerprint, in two steps: its patches, and then its modes."""

from msgspec.structs import replace

from crossgate.github.contents import read_modes
from crossgate.github.repository import Repository
from crossgate_checks.history.diffs import fingerprint_fact, fingerprints_in
from crossgate_checks.history.facts import Fingerprint, History
from crossgate_checks.history.modes import modes_digest


async def read_fingerprint(repository: Repository, history: History, base: str, head: str) -> Fingerprint:
    """Read the patches if no fingerprint is known yet, and otherwise add the files' modes to it."""
    if (known := fingerprints_in(history).get((base, head))) is None:
        return fingerprint_fact(base, head, await repository.diff(base, head))
    if (modes := await read_modes(repository, base, head)) is None:
        return Fingerprint(base, head, None)
    return replace(known, modes=modes_digest(modes.items()))
