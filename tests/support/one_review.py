"""One review with no app around it."""

import time
from contextlib import aclosing

from crossgate.reviewer.local import file_diff
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.review import Reviewer
from crossgate.reviewer.submission import ChangedImage, Image, Submission
from crossgate.sandbox.harness import GivenSettings
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.report.review_plan import attempt_lines
from tests.support.memory_view import MemoryView
from tests.support.reviewing import GPT
from tests.support.snapshots import CATALOG, load

PAY = "def pay():\n    charge()"
BEFORE, AFTER = (b"\x89PNG\r\n\x1a\n" + each for each in (b"before", b"after"))


def added(text, name="src/pay.py"):
    lines = text.split("\n")
    return file_diff(
        name, "added", "\n".join([f"@@ -0,0 +1,{len(lines)} @@", *(f"+{each}" for each in lines)])
    )


def submission(*files, body="", repository=None, **more):
    view = MemoryView({"src/pay.py": PAY, **(repository or {})})
    return Submission("Pay", body, files or [added(PAY)], **{"view": view} | more)


def screenshots(count=1, before=BEFORE, after=AFTER):
    paths = [f"shots/{n}.png" for n in range(count)]
    images = [ChangedImage(path, Image("image/png", before), Image("image/png", after)) for path in paths]
    return submission(*(FileDiff(path, "modified", sha="1" * 40) for path in paths), images=images)


class Watching(Meter):
    """Keeps each reservation and each use, in order."""

    def __init__(self, settings):
        super().__init__(settings)
        self.events = []

    async def reserve(self, call):
        self.events.append(call)

    def add(self, used):
        self.events.append(used)
        super().add(used)


async def review_of(submitted, settings, model=GPT, policy=None, barred=("xai",), meter=None, earlier=None):
    settings = GivenSettings(**settings)
    async with aclosing(Reviewer(settings, CATALOG, time.time)) as reviewer:
        return await reviewer.review(
            submitted, model, load(policy).policy, barred, meter or Meter(settings), earlier
        )


def words(attempt):
    return "\n".join(attempt_lines(attempt, CATALOG))
