"""Order the states of one second. GitHub's times have no fractions, but a delivery says what it changed."""

from crossgate_checks.history.facts import History, PullState, Transition

ON, OFF = "yes", ""


def other_states(shown: PullState, history: History) -> list[PullState]:
    """Give the states known for a read's own second that may have come after the one that it shows."""
    left = {(each.aspect, each.old) for each in history.of(Transition) if each.at == shown.at}
    ours = _aspects(shown)
    earlier = sorted((seen.at, seen.is_open) for seen in history.of(PullState) if seen.at < shown.at)
    # Bots close and reopen to start CI again. If it was open before, the reopening came last.
    if ("open", OFF) in left and (not earlier or earlier[-1][1]):
        left.discard(("open", ON))

    def came_before(other: PullState) -> bool:
        theirs = _aspects(other)
        return all(
            (aspect, theirs.get(aspect, OFF)) in left and (aspect, ours.get(aspect, OFF)) not in left
            for aspect, _ in ours.items() ^ theirs.items()
        )

    return [seen for seen in history.of(PullState) if seen.at == shown.at and not came_before(seen)]


def is_overtaken(shown: PullState, history: History) -> bool:
    """Say whether a read is older than a delivery of the same second, such as a draft that was made ready."""
    ours = _aspects(shown)
    moves = [each for each in history.of(Transition) if each.at == shown.at]
    ended = {each.aspect for each in moves if each.old == ours.get(each.aspect, OFF)}
    restored = {each.aspect for each in moves if each.new == ours.get(each.aspect, OFF)}
    is_known = any(seen.at == shown.at and _aspects(seen) == ours for seen in history.of(PullState))
    return bool(ended - restored or (not is_known and other_states(shown, history)))


def label_aspect(name: str) -> str:
    return f"label {name}"


def _aspects(state: PullState) -> dict[str, str]:
    """Give a state's aspects by name, such as its head, base and labels. Those that are off are left out."""
    flags = {
        "open": state.is_open,
        "draft": state.draft,
        **dict.fromkeys(map(label_aspect, state.labels), True),
    }
    return {"head": state.change.head, "base": state.change.base} | {
        name: ON for name in flags if flags[name]
    }
