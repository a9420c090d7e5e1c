"""A view of files that are held in memory."""

from collections.abc import Mapping, Sequence

from crossgate.reviewer.view.protocol import Entry, Excerpt, Match, Side, ViewError


class MemoryView:
    trouble = ""

    def __init__(self, head: Mapping[str, str], base: Mapping[str, str] | None = None) -> None:
        self._sides = {"head": head, "base": base or {}}

    async def read(self, side: Side, path: str, first: int, last: int) -> Excerpt:
        if path not in self._sides[side]:
            raise ViewError("there is no such file")
        lines = _lines(self._sides[side][path])
        return Excerpt(lines[first - 1 : last], len(lines))

    async def search(self, side: Side, text: str, under: str, limit: int) -> Sequence[Match]:
        return [
            Match(path, number, line)
            for path, content in sorted(self._sides[side].items())
            if f"{path}/".startswith(_prefix(under))
            for number, line in enumerate(_lines(content), 1)
            if text in line
        ][:limit]

    async def list(self, side: Side, folder: str) -> Sequence[Entry]:
        prefix = _prefix(folder)
        inside = [path.removeprefix(prefix) for path in self._sides[side] if path.startswith(prefix)]
        if folder and not inside:
            raise ViewError("there is no such folder")
        names = {path.partition("/")[:2] for path in inside}
        return [Entry(name, "folder" if slash else "file") for name, slash in sorted(names)]


def _prefix(folder: str) -> str:
    return f"{folder}/" if folder else ""


def _lines(content: str) -> list[str]:
    return content.removesuffix("\n").split("\n") if content else []
