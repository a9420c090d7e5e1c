"""Whether a shell line may commit, and in which folders. A real parser is too slow to load here."""

# ruff: noqa: PTH111, PTH118
import os
import re

WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s"'\\;&|()<>=])+"""
_MOVES = ("cd", "pushd", "-C", "--work-tree", "--git-dir", "GIT_DIR")
_VERBS = {"commit", "merge", "revert", "rebase", "cherry-pick", "pull"}
_VALUED = ("-C", "-c", "--git-dir", "--work-tree")
_SEPARATORS = {ord(each): " ; " for each in ";&|()\n`"}


def may_commit(line: str) -> bool:
    """Whether git is given a verb that commits, also behind a launcher or inside `sh -c`."""
    if "git" not in line:
        return False
    in_git, quote, previous = False, "", ""
    for word in line.replace("\\\n", " ").translate(_SEPARATORS).split():
        bare = word.strip("\"'")
        if not in_git:
            in_git, quote = bare.rpartition("/")[2] in ("git", "git.exe"), ""
        elif quote or previous in _VALUED or previous.endswith("\\") or word.startswith("-"):
            quote = next((each for each in "\"'" if (word.count(each) + (quote == each)) % 2), "")
        elif bare in _VERBS:
            return True
        else:
            in_git = False
        previous = word
    return False


def folders_visited(line: str, start: str) -> list[str]:
    """The starting folder, then each that the line moves to or points git at."""
    folders, here = [start], start
    if any(move in line for move in ("cd ", "pushd ", *_MOVES[2:])):
        for move, word in re.findall(rf"(?<![\w-])({'|'.join(_MOVES)})[ =]+(?:-- +)?({WORD})", line):
            # A subshell's `cd` ends with it, so a later path may be meant from the start.
            tried = [path_from(base, word) for base in (here, start)]
            folders.append(next(filter(os.path.exists, tried), tried[0]))
            here = folders[-1] if move in ("cd", "pushd") else here
    return list(dict.fromkeys(folders))


def path_from(folder: str, word: str, *, quoted: bool = True) -> str:
    if quoted:
        word = os.path.expandvars(word.replace("\\ ", " ").replace('"', "").replace("'", ""))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(word.replace("\0", ""))))
