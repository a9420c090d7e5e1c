import pytest

from crossgate.sandbox.harness import harness
from tests.support.visitor import visitor


@pytest.fixture
async def site():
    """The app on SQLite alone, for tests where no SQL is at stake."""
    async with harness() as started:
        yield started


@pytest.fixture
async def admin(site):
    async with visitor(site, "admin") as person:
        yield person
