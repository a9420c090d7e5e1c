"""What one identity, trailer or footer says about who built a change."""

import re

from crossgate_checks.attribution.names import Credit, credits_of, has_filler, pair, read_mentions
from crossgate_checks.catalog import UNNAMED_AGENT, Catalog, Tool

# Patterns here start a line, after any bullet, emoji or emphasis. They ignore letter case.
PERSON_KEYS = r"co[- ]?authored[- ]?by|co-author|co-developed-by|authored-by|signed-off-by"
HELPER_KEYS = r"a[is]{2,6}t[a-z]{0,4}[- ]by"
AGENT_KEYS = r"ai-(?:assisted|generated)(?:-by)?|ai-(?:tool|model|agent|assistant)s?|agent-signature|entire-agent|claude-generated-by"
MAKER_KEYS = r"(?:commit-)?generated[- ](?:by|with)|made-with"
FOOTER = (
    r"(?P<subject>(?:this |these |the )?(?:pr|pull request|commit|changes?|patch|code|fix|implementation) "
    r"(?:was |were |is |has been |have been )?)?"
    r"(?:[a-z]{3,12}ly |auto-|ai-|co-)?"
    r"(?P<verb>generated|created|made|written|authored|implemented|built|developed|assisted|prepared|produced|ultraworked)"
    r"(?: [a-z]{3,12}ly| in part)? (?P<link>with|by|using|via) "
)

_FOOTER = re.compile(
    FOOTER + r"(?:(?:the )?(?:assistance|help) (?:of|from|by) )?(?P<agent>.+)", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"[.!](?: |$)|</")
_ADDRESS = re.compile(r"<?(?<![\w.+\[\]-])([\w.+\[\]-]++@(?![0-9]|default\b|latest\b)[\w.-]++)>?")
_NOBODY = re.compile(r"(?:no-?reply|bot|agent|assistant)@|.*\[bot\]@", re.IGNORECASE)
_PERSONAL_NAME = re.compile(r"@[\w-]+|[^\W\d_]+(?:[ .'-]+[^\W\d_]+){1,4}\.?")
_DENIAL = re.compile(r"(?:no|none|false|n/?a|nobody|nothing|not)\b|\W*$", re.IGNORECASE)
_AIDER_SUFFIX = " (aider)"


def read_identity(name: str, address: str, catalog: Catalog) -> set[Credit]:
    """Read an author or a co-author, who is a person unless the address or the name shows otherwise."""
    mentions = read_mentions(name, catalog)
    if tool := catalog.tool_at(address) or _bot_named(name, catalog):
        models = [model for mention in mentions for model in mention.models]
        others = {other for mention in mentions for other in mention.tools if other.id != UNNAMED_AGENT}
        if not models and not others and any(map(str.isdigit, name)) and "[bot]" not in name:
            models = [name]  # A model that the catalog lacks, in the place of the tool's name.
        return pair({tool} if tool.suggests else {tool, *others}, models)
    if name.lower().endswith(_AIDER_SUFFIX):
        return {Credit("aider")}
    if name.lower() == address.lower().partition("@")[0].rpartition("+")[2] and "noreply" in address:
        return set()  # A GitHub login, and not one of the catalog's.
    impersonal = not address or _NOBODY.match(address) is not None
    return credits_of(m for m in mentions if m.distinctive or (impersonal and m.exact))


def read_committer(name: str, address: str, catalog: Catalog) -> set[Credit]:
    # Aider marks the committer when it commits a person's edits, and an app does when it rebases.
    account = catalog.account_at(address)
    if name.lower().endswith(_AIDER_SUFFIX) or (account and not account.user):
        return set()
    return read_identity(name, address, catalog)


def read_person_trailer(value: str, catalog: Catalog) -> set[Credit]:
    return read_identity(*_split_address(value), catalog)


def read_helper_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read `Assisted-by`, which names an agent unless it plainly names a person."""
    name, address = _split_address(value)
    if address and (credits := read_identity(name, address, catalog)):
        return credits
    if address and not _NOBODY.match(address):
        return set()
    if _PERSONAL_NAME.fullmatch(name) and "-" not in name.partition(" ")[0] and not has_filler(name):
        first = read_mentions(name, catalog)[0]
        if not first.exact and not any(
            not catalog.is_ambiguous(tool.name) and not tool.family for tool in first.tools
        ):
            return credits_of(m for m in read_mentions(name, catalog) if m.exact)
    return read_agent_trailer(name, catalog)


def read_agent_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read a trailer that only ever names an agent, so that a name we do not know is still one."""
    if _DENIAL.match(value):
        return set()
    return credits_of(read_mentions(_split_address(value)[0], catalog)) or {Credit(UNNAMED_AGENT)}


def read_maker_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read `Generated-by`, which may also name an ordinary code generator. A link is to a policy on AI."""
    if value.startswith("http"):
        return {Credit(UNNAMED_AGENT)}
    return read_person_trailer(value, catalog)


def read_footer(text: str, catalog: Catalog, *, decorated: bool) -> set[Credit]:
    """Read a sentence such as `Generated with Crush`, and pass over prose that only starts like one."""
    footer = _FOOTER.match(text)
    # In lower case and with no emoji, it is the tail of a wrapped sentence.
    if not footer or not (decorated or text[0].isupper()):
        return set()
    agent = _SENTENCE_END.split(footer["agent"], maxsplit=1)[0]
    mentions = read_mentions(_split_address(agent)[0], catalog)
    first = mentions[0]
    about_this_change = text.lower().startswith(("this ", "these ")) or "\N{ROBOT FACE}" in agent
    if not first.exact and not (
        about_this_change and first.tools and not catalog.is_ambiguous(agent.split()[0])
    ):
        return set()
    if not first.distinctive and "](" not in agent:
        by_a_person = footer["link"].lower() == "by" and footer["verb"].lower() != "generated"
        if not first.tools or (by_a_person and not about_this_change and first.tools[0].id != UNNAMED_AGENT):
            return set()
    return credits_of([first, *(mention for mention in mentions[1:] if mention.exact)])


def _bot_named(name: str, catalog: Catalog) -> Tool | None:
    return catalog.tool_at(f"{name}@users.noreply.github.com") if name.endswith("[bot]") else None


def _split_address(value: str) -> tuple[str, str]:
    value = value.replace("&lt;", "<").replace("&gt;", ">")
    if "@" not in value or not (found := _ADDRESS.search(value)):
        return value, ""
    return f"{value[: found.start()]}{value[found.end() :]}".strip(), found[1]
