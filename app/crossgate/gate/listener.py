"""How features such as merging are told of a verdict. The gate imports none of them."""

from sqlalchemy import Connection

from crossgate.gate.heads import JudgedHead
from crossgate.gate.judge import Ended, Judgement
from crossgate.github.listings import Listing
from crossgate.store.marks import Mark
from crossgate_checks.policy import Policy


class Listener:
    """A feature overrides what it needs. A method with a connection runs in the gate's own transaction."""

    def judged(self, repository_id: int, number: int, now: Judgement | Ended) -> None:
        """A pull request has been read."""

    def decided(self, connection: Connection, head: JudgedHead) -> bool:
        """The decisions are being stored. Say whether that left work which need not wait for the check."""
        return False

    def published(self, connection: Connection, head: JudgedHead) -> None:
        """The check shows the decisions."""

    def ended(self, connection: Connection, mark: Mark, ended: Ended) -> None:
        """The mark's pull request is closed, merged or gone."""

    def swept(self, connection: Connection, mark: Mark, listing: Listing, policy: Policy) -> None:
        """A repository's open pull requests have been listed."""
