"""Print each figure beside its target, and remember a miss for the exit code."""

import asyncio


class Figures:
    def __init__(self):
        self.exit_code = 0

    def at_most(self, name, value, target, unit=""):
        self._show(name, value, unit, "at most", target, value <= target)

    def under(self, name, value, target, unit=""):
        self._show(name, value, unit, "under", target, value < target)

    def at_least(self, name, value, target, unit=""):
        self._show(name, value, unit, "at least", target, value >= target)

    def exactly(self, name, value, target, unit=""):
        self._show(name, value, unit, "exactly", target, value == target)

    def _show(self, name, value, unit, relation, target, met):
        self.exit_code |= not met
        verdict = "" if met else "  MISS"
        print(
            f"{name}: {_amount(value, unit)} (target: {relation} {_amount(target, unit)}){verdict}",
            flush=True,
        )


def judged(measure, *arguments):
    """Await `measure(*arguments, figures)`, and give the exit code."""
    figures = Figures()
    asyncio.run(measure(*arguments, figures))
    return figures.exit_code


def _amount(value, unit):
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {unit}".rstrip()
