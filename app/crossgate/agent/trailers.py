"""The stamp's lines, and how several stamps become one."""

import re

from crossgate.agent.hosts import HOSTS

HOST, MODEL, CRITIC = "Aayudha-Host", "Aayudha-Model", "Aayudha-Critic-Model"
ASSISTED, RULES = "Assisted-by", "Crossgate-Rules"
UNNAMED = "unknown"
STAMP_LINE = re.compile(rf"(?m)^((?:{HOST}|{MODEL}|{CRITIC}|{ASSISTED}|{RULES}): .*?)[ \t\r]*$\n?")

# For each line that names a host alone, the line that says so outright.
_UNNAMED_MODEL = {
    alone: outright
    for name in (host.stamp_name for host in HOSTS.values())
    for alone, outright in (
        (f"{HOST}: {name}", f"{MODEL}: {UNNAMED}"),
        (f"{ASSISTED}: {name}", f"{ASSISTED}: {name}:{UNNAMED}"),
    )
}


def joined(stamps: list[list[str]]) -> list[str]:
    """Each line once, in the order given, with the rule file's last."""
    lines = [line for stamp in stamps for line in stamp]
    # The gate would take another stamp's model for that of a host that names none.
    if _names_a_model(lines):
        blind = [line for stamp in stamps if not _names_a_model(stamp) for line in stamp]
        lines += [_UNNAMED_MODEL[line] for line in blind if line in _UNNAMED_MODEL]
    return sorted(dict.fromkeys(lines), key=is_rules_line)


def with_unknown(lines: list[str]) -> list[str]:
    """The stamp, saying also that some of the work is by a builder that it cannot name."""
    if not lines or any(line.endswith((f" {UNNAMED}", f":{UNNAMED}")) for line in lines):
        return lines
    return sorted([*lines, f"{MODEL}: {UNNAMED}"], key=is_rules_line)


def is_rules_line(line: str) -> bool:
    return line.startswith(RULES)


def _names_a_model(lines: list[str]) -> bool:
    return any(re.match(rf"{MODEL}:|{ASSISTED}: .*:", line) for line in lines)
