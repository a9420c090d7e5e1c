"""The first policies that `crossgate init` and the set-up page offer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from textwrap import wrap

from crossgate.config.sensitive import KINDS, TESTS_AND_DOCS

MOST_LINES = 800
MOST_FILES = 30
SPOT_CHECK = 5
_WIDTH = 110


class Preset(StrEnum):
    CAREFUL = "careful"
    AUTONOMOUS = "autonomous"


EFFECTS = {
    Preset.CAREFUL: "A model of another family approves work whose builder is known. A person approves "
    "large changes, sensitive folders and the rest.",
    Preset.AUTONOMOUS: "As careful, but two model families may also approve unknown builders, undeclared "
    f"work and agents' instructions. A person checks {SPOT_CHECK}% of what models pass.",
}
RISKS = {
    Preset.CAREFUL: "Trailers are self-declared, and a model can miss a fault or be talked into approving.",
    Preset.AUTONOMOUS: "One of the two families may have built it, and people's work and agents' "
    "instructions merge with no person having read them.",
}
# With fewer, some builder is left with too few other families to review it.
FAMILIES_NEEDED = {Preset.CAREFUL: 2, Preset.AUTONOMOUS: 3}
ENGINES = {Preset.CAREFUL: "anthropic,openai", Preset.AUTONOMOUS: "anthropic,openai,google"}

_AUTONOMOUS_KEYS = {
    "unknown_builder: two-families": "where a tool names no model, one of the two may be of its own family.",
    "undeclared: two-families": "work that names no agent, a person's too, merges on models' reviews alone.",
    "instruction_files: two-families": "models alone can change AGENTS.md or a skill, which agents obey.",
    f"spot_check: {SPOT_CHECK}": f"no person sees the other {100 - SPOT_CHECK}% of what models pass.",
}


def preset_text(preset: Preset, sensitive: Mapping[str, Sequence[str]], share: str = "") -> str:
    """`sensitive` has the patterns for each kind of folder; `share` says how much needs no person."""
    engine = (
        f"Needs a review engine for {FAMILIES_NEEDED[preset]} model families on the Crossgate server, "
        f"such as CROSSGATE_REVIEW_ENGINES={ENGINES[preset]} with their API keys, and the app's permission "
        "Pull requests: write. With no engine, only people can approve."
    )
    lines = [
        *_comment(f"Crossgate's {preset} preset. {share}"),
        *_comment(engine),
        "",
        "# Risk: a model can miss a fault or be talked into approving, and its vendor reads your code.",
        "review: {builtin: true}",
    ]
    if preset is Preset.AUTONOMOUS:
        for setting, risk in _AUTONOMOUS_KEYS.items():
            lines += [f"# Risk: {risk}", setting]
    return "\n".join([*lines, "", "rules:", *_size_rules(), *_folder_rules(sensitive)]) + "\n"


def _comment(text: str, indent: str = "") -> list[str]:
    start = f"{indent}# "
    return wrap(text, _WIDTH, initial_indent=start, subsequent_indent=start, break_on_hyphens=False)


def _size_rules() -> list[str]:
    return [
        "  # Risk: a smaller change, and tests or docs of any size, can merge with no person.",
        "  - name: many lines",
        "    when:",
        f"      lines_over: {MOST_LINES}",
        "      except_paths: &tests-and-docs",
        *(f"        - {json.dumps(pattern)}" for pattern in TESTS_AND_DOCS),
        "    require: {person: true}",
        "  - name: many files",
        f"    when: {{files_over: {MOST_FILES}, except_paths: *tests-and-docs}}",
        "    require: {person: true}",
    ]


def _folder_rules(sensitive: Mapping[str, Sequence[str]]) -> Iterator[str]:
    risk = "Risk: sensitive code that is not in a folder below can merge with no person."
    if lacking := [kind for kind in KINDS if not sensitive.get(kind)]:
        risk += f" None was found for: {', '.join(lacking)}."
    yield from _comment(risk, "  ")
    for kind, patterns in sensitive.items():
        if not patterns:
            continue
        quoted = [json.dumps(pattern, ensure_ascii=False) for pattern in patterns]
        # A name at any depth would also match the folder of its tests.
        aside = ["except_paths: *tests-and-docs"] if any(each.startswith("**/") for each in patterns) else []
        paths = f"paths: [{', '.join(quoted)}]"
        yield f"  - name: {kind}"
        if len(line := f"    when: {{{', '.join([paths, *aside])}}}") <= _WIDTH:
            yield line
        else:
            yield from ("    when:", "      paths:", *(f"        - {each}" for each in quoted))
            yield from (f"      {each}" for each in aside)
        yield "    require: {person: true}"
