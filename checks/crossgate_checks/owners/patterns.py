"""Which paths a CODEOWNERS pattern matches.

pathspec decides, but compiling 100,000 patterns takes many seconds. So the paths are indexed, and a pattern
is compiled only if some path holds all of its literal text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

# A step is one path tried against one pattern.
MAX_STEPS = 2_000_000
_STEPS_TO_COMPILE = 200
_GRAM = 3
_NOT_LITERAL = re.compile(r"[*?\\]")
_ALL_INSIDE = re.compile(r"(?:\*\*/)*")
_WILDCARDS = re.compile(r"\*\*/|\\.|[*?]")
_WORDS = re.compile(r"\\.|([^*?/\\]+)")
# No path can hold it.
_MARKER = "\0"
_BRACKETS = re.compile(r"(\\.)|([\[\]])")
# In pathspec's expressions: a `*` with the text up to the next one, and a `**`.
_STAR_BEFORE_STAR = re.compile(r"\[\^/\]\*((?:\\.|\[\^/\](?![*+])|[^\\/\[(])*)(?=\[\^/\]\*)")
_ANY_FOLDERS, _ANY_START = "(?:/.+)?", "(?:.+/)?"
_Folder = dict[str, tuple[int, "_Folder"]]


class TooMuchWorkError(Exception):
    pass


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    # GitHub has no ranges.
    escaped = _BRACKETS.sub(lambda found: found[1] or f"\\{found[2]}", pattern)
    expression, _ = GitIgnoreBasicPattern.pattern_to_regex(escaped)
    return re.compile(_without_backtracking(expression or "(?!)"))


def _without_backtracking(expression: str) -> str:
    """Have each wildcard but the last take its first fit, or `*a*a*a*a*a*b` would take minutes."""
    first, *rest = _STAR_BEFORE_STAR.sub(r"(?>[^/]*?\1)", expression).split(_ANY_FOLDERS)
    if not rest:
        return first
    parts = [first.replace(_ANY_START, "(?:.+?/)??"), *(f"(?:/.+?)??{part}" for part in rest[:-1])]
    return "".join(f"(?>{part}(?=/))" for part in parts) + _ANY_FOLDERS + rest[-1]


def _places(mask: int) -> Iterator[int]:
    while mask:
        place = mask.bit_length() - 1
        mask ^= 1 << place
        yield place


class PathIndex:
    """A set of paths is an integer, with a bit for each."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        # `.` and `$` treat a line break specially, and git allows one in a name.
        self._subjects = [path.replace("\n", "\r") for path in paths]
        self._steps = 0
        self._searchers: dict[str, Callable[[str], object]] = {}
        self.all = (1 << len(paths)) - 1
        # By name, from the root down: the paths at or under it, and the names inside it.
        self._root: _Folder = {}
        for place, path in enumerate(self._subjects):
            folder = self._root
            for name in path.split("/"):
                under, inside = folder.get(name) or (0, {})
                folder[name], folder = (under | 1 << place, inside), inside

    def paths_in(self, mask: int) -> list[str]:
        return [self._paths[place] for place in _places(mask)]

    def matching(self, pattern: str, among: int) -> int:
        """Raises TooMuchWorkError once the patterns so far have taken MAX_STEPS."""
        if "/" not in pattern.removesuffix("/"):
            return self._search(pattern, 0, among)
        # It starts at the root, so its literal folders are looked up, and the rest often repeats.
        rest, folder, start = pattern.removeprefix("/"), self._root, 0
        while True:
            name, slash, after = rest.partition("/")
            if start and _ALL_INSIDE.fullmatch(rest):
                return self._search("/**", start, among)
            if _NOT_LITERAL.search(name):
                return self._search(f"/{rest}", start, among)
            if name not in folder:
                return 0
            under, folder = folder[name]
            among &= under
            if not (among and slash):
                return among
            rest, start = after, start + len(name) + 1

    def _search(self, pattern: str, start: int, among: int) -> int:
        """Match what follows the first `start` characters of each path."""
        # The slashes tell the index where a name starts and ends.
        pieces = _WILDCARDS.split(f"/{pattern.strip('/')}/")
        grams = self._grams
        for piece in reversed(pieces):
            if 0 < len(piece) < _GRAM:
                among &= self._holding(piece)
            for at in range(len(piece) - _GRAM, -1, -1):
                if not (among := among & grams.get(piece[at : at + _GRAM], 0)):
                    return 0
        self._spend(among.bit_count())
        subjects = [(place, self._subjects[place][start:]) for place in _places(among)]
        # Most patterns differ only in one word. With a marker in its place, they share an expression.
        word = max(_WORDS.finditer(pattern), key=lambda found: len(found[1] or ""), default=None)
        if not (word and word[1]):
            search = self._searcher(pattern)
            return sum(1 << place for place, subject in subjects if search(subject))
        search, matched = self._searcher(pattern[: word.start()] + _MARKER + pattern[word.end() :]), 0
        for place, subject in subjects:
            at = -1
            while (at := subject.find(word[1], at + 1)) >= 0:
                self._spend(1)
                if search(subject[:at] + _MARKER + subject[at + len(word[1]) :]):
                    matched |= 1 << place
                    break
        return matched

    def _searcher(self, pattern: str) -> Callable[[str], object]:
        if pattern not in self._searchers:
            self._spend(_STEPS_TO_COMPILE + len(pattern))
            self._searchers[pattern] = _compiled(pattern).search
        return self._searchers[pattern]

    @cached_property
    def _grams(self) -> dict[str, int]:
        """Each run of three characters, with the paths that hold it."""
        grams = defaultdict[str, int](int)
        for place, subject in enumerate(self._subjects):
            text, bit = f"/{subject}/", 1 << place
            for at in range(len(text) - _GRAM + 1):
                grams[text[at : at + _GRAM]] |= bit
        return grams

    def _holding(self, piece: str) -> int:
        """Shorter runs are indexed when they are first asked for."""
        if piece not in self._grams:
            self._spend(len(self._subjects))
            holders = (place for place, subject in enumerate(self._subjects) if piece in f"/{subject}/")
            self._grams[piece] = sum(1 << place for place in holders)
        return self._grams[piece]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooMuchWorkError
