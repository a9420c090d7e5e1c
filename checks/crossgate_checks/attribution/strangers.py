"""Tells an agent that the catalog lacks from a person or a build machine, by its name and address."""

import re

_WORD = re.compile(r"[^\W_]+")
_AGENT_WORDS = frozenset({"agent", "subagent", "assistant"})
_ROLE_WORDS = _AGENT_WORDS | {"ai", "bot", "noreply", "reply"}
# A machine that runs builds is called an agent too.
_BUILD_WORDS = frozenset(
    {"azure", "bamboo", "build", "buildkite", "ci", "deploy", "jenkins", "pipeline", "release", "teamcity"}
)
_HOUSE_BOT = re.compile(
    r"(?:bot|\b(?:actions?|agent|app|assistant|automation|ci|helper|runner|worker))[-_ ]?[0-9]*+$|^bot\b",
    re.IGNORECASE,
)


def is_agents_name(name: str) -> bool:
    """Whether a name is like Zorp AI or Zorp Coding Agent. Ai is also a person's name, but AI is not."""
    words = _WORD.findall(name.partition("(")[0])
    if " " not in name or len(words) < 2 or not _BUILD_WORDS.isdisjoint(map(str.lower, words)):
        return False
    return words[-1].lower() in _AGENT_WORDS or ("AI" in words and not name.isupper())


def is_agent(name: str, address: str) -> bool:
    """Whether the name and the address both point to an agent. Either alone may be a person's."""
    local, _, domain = address.lower().partition("@")
    mailbox, words = _WORD.findall(local), _WORD.findall(name.lower())
    if domain.startswith("users.noreply.") or not _BUILD_WORDS.isdisjoint(mailbox + words):
        return False
    if not is_agents_name(name):  # As in Zorp <zorp-agent@example.com>.
        return len(mailbox) > 1 and mailbox[-1] == "agent" and mailbox[-2] == "".join(words[-1:])
    # Wei AI <wei.ai@example.com> has only put a family name in capitals.
    is_role = not _ROLE_WORDS.isdisjoint(mailbox) and (mailbox[0] == "ai" or "ai" not in mailbox)
    return is_role or not address or words[0] in domain.split(".") or words[-1] in _AGENT_WORDS


def is_house_bot(name: str) -> bool:
    """Whether a name is like shop-bot: a team's name for its own agent, not a model's name."""
    return _HOUSE_BOT.search(name) is not None
