"""Programs that tests need: skipped with a reason on a laptop, a failure in CI."""

import os

import pytest


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
