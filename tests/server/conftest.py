import time

import pytest

from crossgate.sandbox.clock import Clock
from crossgate.sandbox.world import Sandbox
from tests.server.rig import Rig


@pytest.fixture
async def rig(tmp_path):
    async with Sandbox(clock=Clock(time.time(), step=0, live=True)) as sandbox:
        made = Rig(sandbox, tmp_path)
        try:
            yield made
        finally:
            await made.close()
