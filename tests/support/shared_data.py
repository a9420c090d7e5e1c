"""Reference data that lives beside the checkout, not in it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared_file(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference data file {name} is not beside this checkout")
    return path
