import json
import subprocess
import sys

import pytest

from crossgate.base.logs import redact
from crossgate.sandbox.model.apps import App

PROGRAM = """
import logging, sys, warnings
from crossgate.base.logs import log, log_to_stderr
log_to_stderr("info")
text = sys.argv[1]
log.debug("below the level")
log.info("a field", cause=text, nested={"key": text}, count=3)
warnings.warn(text)
try:
    raise ValueError(text)
except ValueError:
    log.exception("our traceback")
    logging.getLogger("aiohttp.server").exception("a library's %s", text)
"""


def test_every_line_is_json_with_no_key_whoever_logs_it():
    key = App().private_key.splitlines()
    cut_short = "\n".join(key[:5])
    arguments = [sys.executable, "-c", PROGRAM, f'not a key: "{cut_short}"']
    errors = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    entries = [json.loads(line) for line in errors.splitlines()]
    assert [entry["level"] for entry in entries] == ["info", "warning", "error", "error"]
    assert (entries[0]["cause"], entries[0]["count"]) == ('not a key: "[redacted]"', 3)
    assert all("ValueError" in entry["exception"] for entry in entries[2:])
    assert [line for line in key[1:5] if line in errors] == []


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("postgresql://me:p@ss@host/db", "postgresql://[redacted]@host/db"),
        ("postgresql://host/db?password=hunter2&a=b", "postgresql://host/db?password=[redacted]&a=b"),
        ("Authorization: Bearer 0123abcd", "Authorization: Bearer [redacted]"),
        ("Incorrect key: sk-proj-0123456789abcdef.", "Incorrect key: [redacted]."),
        (
            "acme/sk-learn-examples-for-all at http://host:80/a@b",
            "acme/sk-learn-examples-for-all at http://host:80/a@b",
        ),
    ],
)
def test_what_is_struck_out(text, logged):
    assert redact(text) == logged
