import aiohttp
import pytest

from crossgate.sandbox.world import Sandbox
from tests.sandbox.client import Client


@pytest.fixture
async def sandbox():
    async with Sandbox() as served:
        yield served


@pytest.fixture
def repo(sandbox):
    return sandbox.add_repository("acme/shop")


@pytest.fixture
async def client(sandbox):
    async with aiohttp.ClientSession() as session:
        yield Client(sandbox, session)
