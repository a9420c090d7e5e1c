"""Globs for paths and branches: anchored at the root, `*` stays inside one folder, dot files match."""

import re
from functools import lru_cache

from wcmatch import glob

# Without EXTGLOB, wcmatch writes each wildcard as an atomic group, so no pattern backtracks for long.
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.BRACE


@lru_cache(maxsize=1024)
def compile_globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Return one expression whose `match` says whether any of the patterns matches."""
    expressions, _ = glob.translate(patterns, flags=_FLAGS, limit=0)
    return re.compile("|".join(expressions) or "(?!)")


@lru_cache(maxsize=1024)
def compile_with_folders(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """A plain name may be a folder's, and matching only a file of that name would match nothing."""
    return compile_globs((*patterns, *(f"{name}/**" for name in patterns if "*" not in name)))
