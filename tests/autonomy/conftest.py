import pytest

from crossgate.sandbox.harness import harness
from tests.web.browser import chromium, page  # noqa: F401


@pytest.fixture(params=["github.com", "enterprise-server"])
async def either(request):
    async with harness(enterprise=request.param == "enterprise-server") as started:
        yield started
