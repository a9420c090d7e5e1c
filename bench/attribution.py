"""Attribution's speed on hostile and on ordinary text.

Each hostile shape is repeated up to a body's limit of 65,536 characters and up to a 1 MB commit message,
then read and resolved. A figure is the least CPU time of three runs, each with a new catalog, so that every
cache is cold. The ordinary figure is for 100 agent commits, each with its own prose and session link.
"""

import sys
import time
from collections.abc import Callable
from itertools import count

from crossgate_checks.attribution import Identity, read_body, read_commit
from crossgate_checks.catalog import Catalog, load_catalog
from crossgate_checks.rules.builders import resolve

BODY_SIZE, BODY_TARGET_MS = 65_536, 50
MESSAGE_SIZE, MESSAGE_TARGET_MS = 1_000_000, 150
ORDINARY_TARGET_MS = 3
PERSON = Identity("Mina Okoro", "mina@example.com")

# What comes first, and what is repeated after it. "{n}" makes each repeat differ.
SHAPES = {
    "prose": ("", "The limit is checked before loop {n} starts, and the error names the file.\n"),
    "one letter": ("", "a"),
    "spaces": ("", " "),
    "line ends": ("", "\n"),
    "escaped line ends": ("", "\\n"),
    "short lines": ("", "abcdefg\n"),
    "bullets": ("", "- * - * - * - * - *\n"),
    "mixed decoration": ("", "_[x]1. _[x]1. _[x]\n"),
    "emoji": ("", "x \N{ROBOT FACE} Generated "),
    "dotted capitals": ("", "\u0130"),
    "nearly a key": ("", "Co-authored-b\n"),
    "nearly a footer": ("", "This pull request description has been automatically generated\n"),
    "one trailer, repeated": ("", "Assisted-by: Crush:glm-5\n"),
    "keys on one line": ("", "Co-authored-by: "),
    "unclosed addresses": ("Co-authored-by: ", "<a@"),
    "spaces in a value": ("Assisted-by: Claude", " "),
    "open brackets": ("Assisted-by: ", "(["),
    "distinct co-authors": ("", "Co-authored-by: Claude Opus {n} (1M context) <a{n}@example.com>\n"),
    "long addresses": ("", "Co-authored-by: {n}" + "a." * 190 + "@\n"),
    "many clauses": ("", "Assisted-by: " + "Claude Code {n} x y, " * 18 + "\n"),
    "many segments": ("", "Assisted-by: " + "Cursor gpt-{n} a b via " * 16 + "\n"),
    "filler words": ("", "Assisted-by: Codex {n} " + "agent " * 60 + "x\n"),
    "many lineages": ("", "Aayudha-Model: {n}" + "-gpt-glm-phi" * 30 + "\n"),
    "hosts times models": ("", "Aayudha-Host: h{n}\nAayudha-Model: gpt-{n},glm-{n},phi-{n},m{n}\n"),
    "open footers": ("", "Generated with [a\n"),
    "long footers": ("", "Written by {n}" + " Claude and" * 34 + "\n"),
    "unclosed comments": ("", "<!--"),
    "comments before a blank line": ("", "a <!-- "),
    "closed comments": ("", "<!--{n}-->"),
    "unclosed quotes": ("", "<blockquote>"),
    "unfinished tags": ("", "<pre "),
    "empty quotes": ("", "<q></q>"),
    "quoted lines": ("", ">\n"),
    "backticks": ("", "`"),
    "code spans": ("", "`a"),
    "fences": ("", "```\n"),
    "fences that never close": ("", "```a\n"),
    "fences too short to close": ("````\n", "```\n"),
    "squashed commits": ("T (#1)", "\n\n* {n}\n\nAssisted-by: Crush:glm-5\nModel: gpt-6"),
    "squashed subjects": ("T (#1)\n\n* a\nMade-with: Cursor", "\n\n* a"),
    "git's squashed commits": ("", "\ncommit 0a1b2c3\nAuthor: Zorp AI <ai{n}@example.com>\n"),
    "trailers between prose": ("", "Co-authored-by: a\n\nb\n"),
    "quoted notes": ("", "> This was\n> written by a\n"),
    "list markers": ("\n", "- "),
}


def hostile_text(shape: str, size: int) -> str:
    start, unit = SHAPES[shape]
    if "{n}" not in unit:
        return (start + unit * (size // len(unit) + 1))[:size]
    return (start + "".join(unit.format(n=n) for n in range(size // len(unit.format(n=0)) + 1)))[:size]


def ordinary_message(number: int) -> str:
    endings = [
        f"Claude-Session: https://claude.ai/code/session_{number:024}\n"
        "Co-Authored-By: Claude Opus 4.6 (1M context) <noreply@anthropic.com>",
        "\N{ROBOT FACE} Generated with [Claude Code](https://claude.com/claude-code)\n\n"
        "Co-Authored-By: Claude <noreply@anthropic.com>",
        "Aayudha-Host: copilot\nAayudha-Model: gpt-5.5\n"
        "Co-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>",
        "Assisted-by: Crush:glm-5.2",
    ]
    prose = (
        f"Retry upload {number}\n\nA dropped connection lost part {number}.\nEach part is now sent again.\n\n"
    )
    return prose + endings[number % len(endings)]


_fresh = count()


def cold_ms(work: Callable[[Catalog], object]) -> float:
    times = []
    for _ in range(3):
        catalog = load_catalog(f"# {next(_fresh)}")
        read_body("", catalog)  # Patterns are compiled once, at start-up.
        start = time.process_time()
        work(catalog)
        times.append(time.process_time() - start)
    return min(times) * 1000


def body_ms(body: str) -> float:
    return cold_ms(lambda catalog: resolve(read_body(body, catalog), catalog))


def messages_ms(messages: list[str]) -> float:
    def work(catalog: Catalog) -> object:
        read = (read_commit(f"{n:040}", text, PERSON, PERSON, catalog) for n, text in enumerate(messages))
        return resolve([piece for pieces in read for piece in pieces], catalog)

    return cold_ms(work)


def main() -> int:
    misses = 0
    print(
        f"{'shape':30}{f'body (target {BODY_TARGET_MS} ms)':>22}{f'1 MB (target {MESSAGE_TARGET_MS} ms)':>24}"
    )
    for shape in SHAPES:
        body = body_ms(hostile_text(shape, BODY_SIZE))
        message = messages_ms([hostile_text(shape, MESSAGE_SIZE)])
        missed = body > BODY_TARGET_MS or message > MESSAGE_TARGET_MS
        misses += missed
        print(f"{shape:30}{body:22.1f}{message:24.1f}{'  MISS' if missed else ''}")
    ordinary = messages_ms([ordinary_message(number) for number in range(100)])
    print(f"100 ordinary agent commits: {ordinary:.2f} ms (target {ORDINARY_TARGET_MS} ms)")
    return int(misses > 0 or ordinary > ORDINARY_TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
