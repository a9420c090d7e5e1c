"""What one identity, trailer or footer says about who built a change."""

import re

from crossgate_checks.attribution import strangers
from crossgate_checks.attribution.names import Credit, Mention, credits_of, is_model_id, pair, read_mentions
from crossgate_checks.catalog import BOT_SUFFIX, NOREPLY, UNNAMED_AGENT, Catalog, Tool

_SENTENCE_END = re.compile(r"[.!](?: |$)|</")
_HELP_OF = re.compile(r"^(?:the )?(?:assistance|help) (?:of|from|by) ", re.IGNORECASE)
_ADDRESS = re.compile(r"<?(?<![\w.+\[\]-])([\w.+\[\]-]++@(?![0-9]|default\b|latest\b)[\w.-]++)>?")
_NOBODY = re.compile(r"(?:no-?reply|bot|agent|assistant|[^@]*\[bot\])@", re.IGNORECASE)
_NAME = r"[A-Z][^\W\d_]++"
_FULL_NAME = re.compile(rf"{_NAME}(?:[ '-]{_NAME}){{1,2}}")
_PERSON_AND = re.compile(rf"(?:@[\w-]++|{_NAME}(?: {_NAME})?) (?:and|with|[^\w ]) (.+)")
_PRODUCT = re.compile(r"(?:\[|(?=[A-Z]))(\w[\w .-]*+)")
_DENIAL = re.compile(r"(?:no|none|false|n/?a|nobody|nothing|not)(?![\w-])|\W*+$", re.IGNORECASE)
_LOGIN_WITH_DIGITS = re.compile(r"[A-Za-z]++[0-9][A-Za-z0-9]*+")
_APP_ADDRESS = re.compile(rf"(?:[0-9]++\+)?([\w.-]++\[bot\]){re.escape(NOREPLY)}", re.IGNORECASE)
_AIDER_SUFFIX = " (aider)"
_VIA = re.compile(r"\(via ([^()]++)\)$")
_FOR_WHOM = re.compile(r" (?:(on behalf of|at the request of)|for)(?: |$)(.*+)")
_LOGIN = re.compile(r"\[?@[\w-]++.*+|[a-z][a-z0-9_-]*+")
_SOMEONE = re.compile(rf"\[?@[\w-]++.*+|[A-Za-z][\w.-]*+|{_FULL_NAME.pattern}")
# As in "Generated with Zorp • Model: gpt-6 • Thinking: high".
_MODEL_FIELD = re.compile(r"[•·|,] models?: ", re.IGNORECASE)
_OTHER_FIELD = re.compile(r" [•·] (?!models?:)\w++:[^•·]*?(?= [•·]|$)", re.IGNORECASE)
_GROUP = re.compile(r"(?:the|our|my|an?) ")
_MODEL_UNKNOWN = re.compile(r"[\w-]++:unknown")


def read_identity(name: str, address: str, catalog: Catalog) -> set[Credit]:
    """Read an author or a co-author, who is a person unless the address or the name shows otherwise."""
    is_app = name.endswith(BOT_SUFFIX)
    if tool := catalog.tool_at(address) or (catalog.tool_at(name + NOREPLY) if is_app else None):
        is_login = is_app or f"{name.lower()}@" in address.lower()
        return _read_agent(tool, name, catalog, is_login=is_login)
    if name.lower().endswith(_AIDER_SUFFIX):
        return {Credit("aider")}
    if address.lower().rpartition("+")[2].startswith(f"{name.lower()}@users.noreply."):
        return set()  # A login, and not one of the catalog's.
    impersonal = not address or _NOBODY.match(address) is not None
    if not impersonal and _LOGIN_WITH_DIGITS.fullmatch(name):
        return set()  # Such as kimi2, at a person's address.
    if credits := credits_of(
        m for m in read_mentions(name, catalog) if m.distinctive or (impersonal and m.exact)
    ):
        return credits
    if via := _VIA.search(name):
        return credits_of(m for m in read_mentions(via[1], catalog) if m.exact)
    is_stranger = not is_app and strangers.is_agent(name, address)
    return {Credit(name.partition("(")[0].strip().lower())} if is_stranger else set()


def read_writer(name: str, address: str, catalog: Catalog) -> set[Credit]:
    """Read one who wrote a commit. An app that the catalog lacks is kept, as policy may list it."""
    app = None if catalog.account_at(address) else _APP_ADDRESS.fullmatch(address)
    return read_identity(name, address, catalog) or ({Credit(app[1].lower())} if app else set())


def _read_agent(tool: Tool, name: str, catalog: Catalog, *, is_login: bool) -> set[Credit]:
    """Read the name at an agent's address, which may be a model's or another tool's."""
    if name.endswith(BOT_SUFFIX) or catalog.tool(name) == tool:
        return {Credit(tool.id)}
    mentions = read_mentions(name, catalog)
    models = [model for mention in mentions for model in mention.models]
    named = {other for mention in mentions for other in mention.tools if other.id != UNNAMED_AGENT}
    versioned = tool.family and any(map(str.isdigit, name))
    is_account = is_login or strangers.is_house_bot(name)
    if not (models or named or is_account) and (versioned or is_model_id(name)):
        models = [name]  # A model that the catalog lacks, so it may not be the vendor's.
    others = {other for other in named if other.family or not catalog.is_ambiguous(other.name)}
    return pair({tool} if tool.suggests else {tool, *others}, models)


def read_committer(name: str, address: str, catalog: Catalog) -> set[Credit]:
    # Aider marks the committer when it commits a person's edits, and an app does when it rebases.
    account = catalog.account_at(address)
    if name.lower().endswith(_AIDER_SUFFIX) or (account and not account.user):
        return set()
    return read_identity(name, address, catalog)


def read_person_trailer(value: str, catalog: Catalog) -> set[Credit]:
    return read_writer(*_split_address(value), catalog)


def read_helper_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read `Assisted-by`, which names an agent unless it gives a person's address or login."""
    name, address = _split_address(value)
    if address and (credits := read_identity(name, address, catalog)):
        return credits
    is_person = not _NOBODY.match(address) and " via " not in name if address else name.startswith("@")
    if is_person or _DENIAL.match(name):
        return set()
    mentions = read_mentions(name, catalog)
    # This is written to stop the tool from being paired with a model on another line.
    if _MODEL_UNKNOWN.fullmatch(name):
        return {credit._replace(apart=not credit.model) for credit in credits_of(mentions)}
    # With no address, a full name such as Claude Marchand is no reason to credit Anthropic.
    if (mentions[0].exact or not _FULL_NAME.fullmatch(name)) and (credits := credits_of(mentions)):
        return credits
    stranger = name.partition("(")[0].strip().lower().removesuffix(BOT_SUFFIX)
    if is_model_id(stranger) and any(map(str.isdigit, stranger)) and "://" not in stranger:
        return {Credit(model=stranger)}
    return {Credit(stranger if stranger[:1].isalpha() and "://" not in stranger else UNNAMED_AGENT)}


def read_agent_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read a trailer that is only ever about an agent, whether or not it says which."""
    if _DENIAL.match(value):
        return set()
    return credits_of(read_mentions(_split_address(value)[0], catalog)) or {Credit(UNNAMED_AGENT)}


def read_prompter_trailer(value: str, _: Catalog) -> set[Credit]:
    """Read `Prompted-by`, which names the person behind an agent. It may also give a change's cause."""
    name, address = _split_address(value)
    is_person = address or _SOMEONE.fullmatch(name)
    return {Credit(UNNAMED_AGENT)} if is_person and not _DENIAL.match(value) else set()


def read_maker_trailer(value: str, catalog: Catalog) -> set[Credit]:
    """Read `Generated-by`, which may also name an ordinary code generator. A link is to a policy on AI."""
    if value.startswith(("https://", "http://")):
        return {Credit(UNNAMED_AGENT)}
    return read_person_trailer(value, catalog)


def read_footer(opening: str, rest: str, catalog: Catalog, *, by_a_robot: bool) -> set[Credit]:
    """Read a sentence such as `Generated with` `Crush`, and pass over prose that only starts like one."""
    agent = _OTHER_FIELD.sub("", _SENTENCE_END.split(_HELP_OF.sub("", rest), maxsplit=1)[0])
    opening = opening.lower()
    about_this_change = not {"this", "these"}.isdisjoint(opening.split())
    could_be_a_person = opening.endswith(" by") and "generated" not in opening
    delegated = False
    if for_whom := _FOR_WHOM.search(agent):
        agent, whom = agent[: for_whom.start()], for_whom[2]
        # A person writes "on behalf of" a team or a purpose; an agent writes it of one person.
        delegated = could_be_a_person and bool(
            not _GROUP.match(whom) if for_whom[1] else _LOGIN.fullmatch(whom)
        )
    mentions = read_mentions(_split_address(agent)[0], catalog)
    first = mentions[0]
    if first.exact:
        is_agent = first.distinctive or "](" in agent or _is_unnamed(first)
        is_certain = about_this_change or delegated or not (could_be_a_person or "built" in opening)
        is_agent |= bool(first.tools) and is_certain
    else:
        # "This PR was generated by Copilot and ..." may go on, where "Generated with Crush line" may not.
        lead = agent.removeprefix("an ").removeprefix("a ").partition(" ")[0]
        is_agent = (
            about_this_change and bool(first.tools) and (lead == "AI" or not catalog.is_ambiguous(lead))
        )
    if is_agent:
        return credits_of([first, *(m for m in mentions[1:] if m.distinctive or (m.exact and m.tools))])
    if _MODEL_FIELD.search(agent) and any(mention.models for mention in mentions):
        return credits_of(mentions)
    if delegated and strangers.is_agents_name(agent):
        return {Credit(UNNAMED_AGENT)}
    if could_be_a_person and (joint := _PERSON_AND.fullmatch(agent)):
        return credits_of(m for m in read_mentions(joint[1], catalog) if m.distinctive)
    if by_a_robot and opening == "generated with" and (stranger := _PRODUCT.match(agent)):
        return {Credit(stranger[1].strip().lower())}  # The footer that agents copy from each other.
    return set()


def _is_unnamed(mention: Mention) -> bool:
    return any(tool.id == UNNAMED_AGENT for tool in mention.tools)


def _split_address(value: str) -> tuple[str, str]:
    value = value.replace("&lt;", "<").replace("&gt;", ">")
    if "@" not in value or not (found := _ADDRESS.search(value)):
        return value, ""
    return f"{value[: found.start()]}{value[found.end() :]}".strip(), found[1].strip("[.")
