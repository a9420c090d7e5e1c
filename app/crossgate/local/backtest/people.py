"""Guess the GitHub accounts behind a clone's names and addresses, and who cannot write to it."""

import re
import zlib
from collections import Counter, defaultdict
from functools import cached_property

from crossgate.local.audit.log import Commit, read_commits
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.landings import branch_owner
from crossgate_checks.attribution import Identity
from crossgate_checks.catalog import BOT_SUFFIX, NOREPLY, Catalog
from crossgate_checks.model.snapshot import Actor

_GITHUB = "noreply@github.com"
_NOREPLY = re.compile(rf"(?:([0-9]{{1,15}})\+)?([^@\s]+){re.escape(NOREPLY)}", re.IGNORECASE)
_CO_AUTHOR = re.compile(r"^co-authored-by:([^<\n]*+)<([^>\n]*+)>", re.IGNORECASE | re.MULTILINE)
# Far above any id that GitHub has given out.
_FIRST_MADE_UP_ID = 10**15
_COMMITS_SEARCHED = 5000
# An account with branches by this many people is taken for the repository's owner, not a fork.
_TEAM = 3


def made_up_id(login: str) -> int:
    return _FIRST_MADE_UP_ID + zlib.crc32(login.lower().encode())


def account_of(identity: Identity, catalog: Catalog) -> Actor:
    """Only a noreply address gives the login, so elsewhere the name stands for it."""
    address = _NOREPLY.fullmatch(identity.email)
    login = address[2] if address else identity.name or identity.email
    if identity.name.endswith(BOT_SUFFIX) and not (address and address[1]):
        login = identity.name
    slug = login.removesuffix(BOT_SUFFIX)
    number = int(address[1]) if address and address[1] else made_up_id(login)
    # Some apps, such as Copilot, have no suffix in their address.
    if known := catalog.bot(slug) if login != slug else catalog.bot_with_id(number):
        return Actor(known.id, known.slug, bot=True)
    return Actor(number, slug, bot=login != slug)


def co_authors(commit: Commit) -> list[Identity]:
    """GitHub reads them from the last paragraph."""
    trailers = commit.message.rstrip().partition("\n")[2].rpartition("\n\n")[2]
    return [Identity(name.strip(), address) for name, address in _CO_AUTHOR.findall(trailers)]


def is_via_web(commit: Commit) -> bool:
    return commit.committer.email.lower() == _GITHUB


def pushed_by(commit: Commit) -> Identity:
    return commit.author if is_via_web(commit) else commit.committer


class Access:
    """What the newest merge commits show of who owns the repository, and who can write to it."""

    def __init__(self, clone: Clone, catalog: Catalog) -> None:
        self._clone, self._catalog = clone, catalog

    def is_fork(self, owner: str) -> bool:
        return owner not in self._owners

    def has_merged(self, owner: str, identity: Identity) -> bool:
        """Maintainers work from forks too, and only one who can write can merge."""
        return not self._mergers.isdisjoint({owner, identity.email.lower()})

    @cached_property
    def _merges(self) -> list[Commit]:
        recent = read_commits(self._clone.git, "--first-parent", f"-{_COMMITS_SEARCHED}", self._clone.tip)
        return [c._replace(message=c.subject) for c in recent if len(c.parents) > 1 and branch_owner(c)]

    @cached_property
    def _mergers(self) -> set[str]:
        logins = {account_of(merge.author, self._catalog).login.lower() for merge in self._merges}
        return logins | {merge.author.email.lower() for merge in self._merges if is_via_web(merge)}

    @cached_property
    def _owners(self) -> set[str]:
        """Guess the accounts that own the repository. Its remote may be renamed, a fork or absent."""
        owner_of = {merge.parents[1]: branch_owner(merge) or "" for merge in self._merges}
        authors: dict[str, set[str]] = defaultdict(set)
        heads = list(owner_of)
        for start in range(0, len(heads), 500):  # A command line has a limit.
            for head in read_commits(self._clone.git, "--no-walk", *heads[start : start + 500]):
                authors[owner_of[head.sha]].add(head.author.name)
        teams = {owner for owner, names in authors.items() if len(names) >= _TEAM}
        if named := self._clone.hosted_by():
            return named | teams
        merges = Counter(owner_of.values())
        use = {owner: (len(names), merges[owner]) for owner, names in authors.items()}
        most = max(use.values(), default=None)
        return teams | {owner for owner in use if use[owner] == most}
