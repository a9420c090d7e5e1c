"""A repository's AGENTLTL.yaml, compiled by agentltl-coding."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import yaml
from agentltl_coding import Harness, Paths, RuleFileError, RuleSet, configure, loads  # type: ignore[import-untyped]

from crossgate.agent.hosts import Host
from crossgate.agent.places import state_path
from crossgate.agent.tools import SHELL


def load_rules(host: Host, rule_file: str, paths: Paths) -> tuple[RuleSet, bytes]:
    """The rules and the bytes that they came from. Raises RuleFileError."""
    configure(
        Harness(
            name=host.stamp_name,
            shell_tools={SHELL: "command"},
            state_dir=state_path("sessions"),
            # Declared only so that a file written for AgentLTL's own plugins still loads.
            builtins={"memory_first": {}},
        )
    )
    for library in ("agentltl", "cli_to_tools"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        content = Path(rule_file).read_bytes()
        text = content.decode("utf-8-sig")
        rules = loads(text, paths, source=rule_file)
    except UnicodeDecodeError:
        raise RuleFileError([f"{rule_file}: not UTF-8 text; save it as UTF-8"]) from None
    except (OSError, TypeError, ValueError, AttributeError) as error:
        raise RuleFileError([f"{rule_file}: {error}"]) from None
    # The library keeps the last of them, so a second `use:` would silently drop the rules of the first.
    if repeated := list(_repeated_keys(yaml.compose(text, yaml.SafeLoader))):
        raise RuleFileError(
            [f"{rule_file}:{key.start_mark.line + 1}: {key.value} is given twice" for key in repeated]
        )
    return rules, content


def _repeated_keys(node: yaml.Node | None) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        names = [key.value for key, _ in node.value]
        for position, (key, value) in enumerate(node.value):
            if key.value in names[:position]:
                yield key
            yield from _repeated_keys(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)


def attribution_warning(rules: RuleSet) -> str:
    names = dict.fromkeys([*rules.used, *(rule.id for rule in rules.rules)])
    erasing = [name for name in names if re.fullmatch("no-.*-coauthor", name) and name not in rules.disabled]
    if not erasing:
        return ""
    return (
        f"AGENTLTL.yaml uses {', '.join(erasing)}, which erases attribution. Crossgate still stamps commits "
        "here, but where it is not installed the gate will not see that an agent took part."
    )
