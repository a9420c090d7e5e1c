"""Short ways to ask who built something."""

from crossgate_checks.attribution import Identity, read_body, read_commit
from crossgate_checks.catalog import load_catalog
from crossgate_checks.rules.builders import families_of, resolve

CATALOG = load_catalog()
PERSON = Identity("Mina Okoro", "mina@example.com")
GITHUB = "@users.noreply.github.com"
CLAUDE = "Co-authored-by: Claude <noreply@anthropic.com>"
OPUS = "Co-authored-by: Claude Opus 4.6 <noreply@anthropic.com>"
CODEX = "Co-authored-by: Codex <codex@openai.com>"
COPILOT = f"Co-authored-by: Copilot <223556219+Copilot{GITHUB}>"
CURSOR = "Co-authored-by: Cursor <cursoragent@cursor.com>"


def commit(*lines, source="c1", author=PERSON, committer=PERSON, catalog=CATALOG):
    return read_commit(source, "\n".join(["Retry uploads", "", *lines]), author, committer, catalog)


def body(*lines):
    return read_body("\n".join(lines), CATALOG)


def built_by(evidence, catalog=CATALOG, **policy):
    """The families, sorted and joined with spaces."""
    return " ".join(sorted(families_of(resolve(evidence, catalog, **policy))))
