"""The message of a squashed commit. GitHub's own can drop the lines that say who built the change."""

import re

from crossgate.gate.judge import Judgement
from crossgate.github.shapes import actor
from crossgate_checks.rules.merging import trailers

_SIGN_OFF = re.compile(r"^Signed-off-by: .{1,200}$", re.IGNORECASE | re.MULTILINE)
_MAX_SUBJECT = 200


def squash_message(judgement: Judgement) -> tuple[str, str]:
    """Give the title and the rest."""
    pull, opener = judgement.reading.read.pull_request, judgement.reading.snapshot.opener
    commits = [node.commit for node in pull.commits.nodes if len(node.commit.parents.nodes) == 1]
    subjects = [f"* {commit.message.partition(chr(10))[0][:_MAX_SUBJECT]}" for commit in commits]
    credits = [
        *(
            f"Co-authored-by: {writer.name} <{writer.email}>"
            for commit in commits
            for writer in commit.authors.nodes
            if writer.email and actor(writer.user).id != opener.id
        ),
        *(line for commit in commits for line in _SIGN_OFF.findall(commit.message)),
    ]
    paragraphs = (subjects if len(subjects) > 1 else [], [*trailers(judgement.decision), *credits])
    title = _paragraph([f"{pull.title} (#{pull.number})"])
    return title, "\n\n".join(map(_paragraph, filter(None, paragraphs)))


def _paragraph(lines: list[str]) -> str:
    """Join distinct lines. Line breaks inside users' text are removed, since one could start a trailer."""
    return "\n".join(dict.fromkeys(" ".join(line.split()) for line in lines))
