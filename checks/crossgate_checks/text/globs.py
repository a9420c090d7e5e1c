"""Globs for paths and branches: anchored at the root, `*` stays inside one folder, dot files match."""

import re
from functools import lru_cache

from wcmatch import glob

# Without EXTGLOB, wcmatch writes each wildcard as an atomic group, so no pattern backtracks for long.
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.BRACE


@lru_cache(maxsize=1024)
def compile_globs(patterns: tuple[str, ...], *, any_case: bool = False) -> re.Pattern[str]:
    """Return one expression whose `match` says whether any of the patterns matches."""
    expressions, _ = glob.translate(patterns, flags=_FLAGS | (glob.IGNORECASE if any_case else 0), limit=0)
    return re.compile("|".join(expressions) or "(?!)")
