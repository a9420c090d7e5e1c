"""A repository with its policy, and whether its check blocks merging."""

from collections.abc import Sequence
from typing import NamedTuple

from crossgate.github.protection import Binding
from crossgate.store.dashboard import summaries
from crossgate.store.dashboard.summaries import Governed
from crossgate.store.records import ledger
from crossgate.web.base.enforcement import ProtectionRead
from crossgate.web.base.request import SignedInRequest
from crossgate_checks.policy import EffectivePolicy, PolicySet


class Status(NamedTuple):
    row: Governed
    # Both are None until the repository has been read.
    files: PolicySet | None
    policy: EffectivePolicy | None
    answer: ProtectionRead

    @property
    def observes(self) -> bool:
        return self.policy is not None and self.policy.policy.mode == "observe"

    @property
    def binds_nothing(self) -> bool:
        return self.observes or self.answer.binding in (Binding.NOT_REQUIRED, Binding.OTHER_APP)

    @property
    def needs_attention(self) -> bool:
        invalid = self.policy is not None and bool(self.policy.faults)
        return self.binds_nothing or invalid or self.answer.binding is Binding.UNPINNED


def status_of(user: SignedInRequest, row: Governed, answer: ProtectionRead) -> Status:
    files = ledger.decode_policies(row.policies) if row.policies else None
    return Status(row, files, files.effective(user.context.catalog) if files else None, answer)


async def statuses(user: SignedInRequest, ids: Sequence[int]) -> list[Status]:
    rows = [row for row in await user.context.database.read(summaries.governed, ids) if row.active]
    answers = await user.site.enforcement.of(rows)
    return [status_of(user, row, answers[row.id]) for row in rows]
