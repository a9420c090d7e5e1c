import time

import pytest

from crossgate.sandbox.clock import Clock
from crossgate.sandbox.world import Sandbox


@pytest.fixture
async def github():
    """A sandbox on the real clock, with an organisation that has not installed the app."""
    async with Sandbox(clock=Clock(time.time(), step=0, live=True)) as sandbox:
        sandbox.organisation("acme", install=False)
        yield sandbox
