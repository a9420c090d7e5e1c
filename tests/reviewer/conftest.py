import pytest

from tests.support.endpoint import scripted_endpoint
from tests.support.reviewing import engine_settings, reviewing


@pytest.fixture
async def model():
    async with scripted_endpoint() as endpoint:
        yield endpoint


@pytest.fixture
async def world(model):
    async with reviewing(**engine_settings(gateway=model)) as started:
        yield started


@pytest.fixture
async def either_database(model, database_url):
    async with reviewing(database_url=database_url, **engine_settings(gateway=model)) as started:
        yield started
