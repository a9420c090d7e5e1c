"""Add to a snapshot the teams and code owners that its policy's rules ask about."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from cachetools import LRUCache
from msgspec.structs import replace

from crossgate.github import shapes
from crossgate.github.contents import read_blob
from crossgate.github.errors import NotFoundError, StaleReadError
from crossgate.github.owners import BranchFiles, owner_files
from crossgate.reading.teams import Answers, Asker, Failed
from crossgate_checks.model.ownership import CodeOwners, Owned, is_team
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.owners.file import CODEOWNERS_PATHS, MAX_BYTES, TOO_LARGE, read_code_owners
from crossgate_checks.policy import Policy

# Each costs up to three requests.
MAX_OWNERS = 200
_BYTES_CACHED = 16_000_000
_PATHS_CACHED = 50_000


@dataclass(frozen=True)
class OwnersCache:
    """A cache in memory. All but `answers` is keyed by content, so it is never out of date."""

    answers: Answers = field(default_factory=Answers)
    # By commit.
    places: LRUCache[str, BranchFiles] = field(default_factory=lambda: LRUCache(1000))
    # By blob.
    contents: LRUCache[str, bytes] = field(
        default_factory=lambda: LRUCache(_BYTES_CACHED, lambda content: 200 + len(content))
    )
    # By the file's path and blob, and the changed paths. Each is kept with its weight.
    matches: LRUCache[tuple[str, str, tuple[str, ...]], tuple[CodeOwners, int]] = field(
        default_factory=lambda: LRUCache(_PATHS_CACHED, lambda each: each[1])
    )


def file_in_use(files: shapes.Repo | BranchFiles) -> tuple[str, shapes.Sized] | None:
    found = zip(CODEOWNERS_PATHS, (files.owners_github, files.owners_root, files.owners_docs), strict=True)
    return next(((path, file) for path, file in found if file and file.byte_size is not None), None)


@dataclass
class OwnersReader:
    asker: Asker
    cache: OwnersCache = field(default_factory=OwnersCache)
    # The commit of each branch, other than the default one, from which CODEOWNERS was read.
    tips: dict[str, str] = field(default_factory=dict)

    async def complete(self, snapshot: Snapshot, policy: Policy, read: shapes.PullRead) -> Snapshot:
        code_owners = await self._code_owners(snapshot, read) if policy.uses_code_owners else None
        owned = code_owners.owned if code_owners else ()
        owning = {name: each.line for each in owned for name in each.owners if is_team(name)}
        people = (
            *(each.actor for each in (*snapshot.authors, *snapshot.related_authors)),
            *(each.reviewer for each in snapshot.reviews),
            snapshot.opener,
        )
        involved = {each.login.lower() for each in people}
        teams = []
        for name in sorted({*policy.named_teams, *owning}):
            team = await self.asker.team(name, involved, as_owner=name in owning)
            where = f"on line {owning[name]} of CODEOWNERS " if team.fault and name in owning else ""
            teams.append(replace(team, fault=where + team.fault))
        return replace(snapshot, teams=tuple(teams), code_owners=code_owners)

    async def _code_owners(self, snapshot: Snapshot, read: shapes.PullRead) -> CodeOwners:
        """Read the code owners. A stack lands on its lowest base, so that branch's owners count too."""
        found = []
        for branch in dict.fromkeys(filter(None, (snapshot.stack_base, snapshot.base))):
            each = await self.asker.attempt(partial(self._on_branch, branch, snapshot.paths, read))
            if isinstance(each, Failed):
                self.asker.met_outage |= each.is_outage
                return CodeOwners(fault=each.why)
            if each.fault:
                return each
            found.append(each)
        owned = [entry for each in found for entry in each.owned]
        if len(_names(owned)) > MAX_OWNERS:
            fault = f"gives the changed files more than {MAX_OWNERS} owners; split the pull request"
            return CodeOwners(source=found[0].source, fault=fault)
        owned = await self._by_account(owned)
        can_write = {r.reviewer.login.lower(): r.can_write for r in snapshot.reviews if not r.reviewer.bot}
        logins = (name for name in _names(owned) if not is_team(name) and "@" not in name)
        non_writers = [
            login
            for login in logins
            if not can_write.get(login) and await self.asker.lacks_write_access(login)
        ]
        return CodeOwners(
            tuple(owned),
            source=next((each.source for each in found if each.source), ""),
            skipped=tuple(dict.fromkeys(text for each in found for text in each.skipped)),
            non_writers=tuple(non_writers),
        )

    async def _by_account(self, owned: Sequence[Owned]) -> list[Owned]:
        """Put logins for addresses, and join the entries that have the same owners."""
        logins = {name: await self.asker.login_with(name) for name in _names(owned) if "@" in name}
        joined: dict[tuple[str, ...], Owned] = {}
        for each in owned:
            owners = tuple(sorted({logins.get(name) or name for name in each.owners}))
            first = joined.get(owners, each)
            joined[owners] = Owned(owners, tuple(sorted({*first.paths, *each.paths})), first.line)
        return list(joined.values())

    async def _on_branch(self, branch: str, paths: tuple[str, ...], read: shapes.PullRead) -> CodeOwners:
        if (in_use := file_in_use(await self._files_on(branch, read))) is None:
            return CodeOwners()
        source, file = in_use
        if (file.byte_size or 0) > MAX_BYTES:
            return CodeOwners(source=source, fault=TOO_LARGE)
        if known := self.cache.matches.get((source, file.oid, paths)):
            return known[0]
        found = await asyncio.to_thread(read_code_owners, source, await self._content(file.oid), paths)
        self.cache.matches[source, file.oid, paths] = found, 10 + len(paths)
        return found

    async def _files_on(self, branch: str, read: shapes.PullRead) -> shapes.Repo | BranchFiles:
        if read.default_branch_ref and branch == read.default_branch_ref.name:
            return read
        # `baseRefOid` stays where the branch was at the last push to the pull request.
        base = read.pull_request.base_ref
        tip = base.target.oid if base and base.name == branch else ""
        files = self.cache.places.get(tip)
        files = files or await owner_files(self.asker.repository, tip or f"refs/heads/{branch}")
        if files.tip is None:
            raise StaleReadError
        self.tips[branch], self.cache.places[files.tip.oid] = files.tip.oid, files
        return files

    async def _content(self, oid: str) -> bytes:
        """GraphQL cuts long text short, so it is read through REST."""
        if (content := self.cache.contents.get(oid)) is None:
            try:
                content = await read_blob(self.asker.repository, oid, MAX_BYTES)
            except NotFoundError:
                content = None
            if content is None:
                raise StaleReadError
            self.cache.contents[oid] = content
        return content


def _names(owned: Sequence[Owned]) -> list[str]:
    return sorted({name for each in owned for name in each.owners})
