import pytest

from crossgate.sandbox.harness import harness


@pytest.fixture
async def on_sqlite():
    """As `world`, where no SQL of its own is at stake."""
    async with harness() as started:
        yield started
