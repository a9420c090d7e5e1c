import contextlib
import json
import os
import pty
import subprocess

import pytest

from tests.attribution.command import CROSSGATE, crossgate
from tests.attribution.reading import CODEX, COPILOT, OPUS

DAY = 24 * 3600


def git(folder, *arguments, stdin=None):
    subprocess.run(["git", "-C", folder, *arguments], input=stdin, check=True, capture_output=True)


def commit(*lines, day=0, author="Mina <mina@example.com>", raw=b"", encoding=None):
    message = raw or "\n".join(["Retry uploads", "", *lines]).encode()
    when = f"{1_700_000_000 + day * DAY} +0000"
    header = f"commit refs/heads/main\nauthor {author} {when}\ncommitter Mina <mina@example.com> {when}\n"
    header += f"encoding {encoding}\n" if encoding else ""
    return f"{header}data {len(message)}\n".encode() + message + b"\n"


def repository(folder, *commits):
    git(folder, "init", "--initial-branch=main")
    git(folder, "fast-import", stdin=b"".join(commits))
    return folder


def audited(folder, **variables):
    status, output, errors = crossgate("audit", folder, "--json", **variables)
    assert (status, errors) == (0, "")
    return json.loads(output)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return repository(
        tmp_path_factory.mktemp("mixed"),
        commit(),
        commit("Aayudha-Critic-Model: gpt-6"),
        commit(author="Claude <noreply@anthropic.com>"),
        commit(OPUS, CODEX),
        commit("Assisted-by: Zorp:acme-1"),
        commit(COPILOT, CODEX, day=200),
        commit(OPUS, day=250),
        commit(day=250),
    )


def test_the_counts(mixed):
    result = audited(mixed)
    assert result["history"] == {
        "commits": 8,
        "agent": 5,
        "undeclared": 3,
        "unknown": 2,
        "families": {"anthropic": 3, "openai": 2},
        "tools": {
            "claude-code": {"commits": 3, "unknown": 0},
            "codex": {"commits": 2, "unknown": 0},
            "copilot": {"commits": 1, "unknown": 1},
            "other": {"commits": 1, "unknown": 1},
        },
        "reviewers": {
            "google": {"could_approve": 3, "same_family": 0, "unknown_builder": 2},
            "openai": {"could_approve": 2, "same_family": 2, "unknown_builder": 1},
            "anthropic": {"could_approve": 0, "same_family": 3, "unknown_builder": 2},
        },
        "unknown_models": {"acme-1": 1},
    }
    assert (result["recent"]["commits"], result["recent"]["agent"], result["shallow"]) == (3, 2, False)


def test_the_tables(mixed):
    text = " ".join(crossgate("audit", mixed)[1].split())
    assert "Anthropic 3 37.5% 33.3%" in text
    assert "Copilot 1 12.5% 33.3% 1" in text
    assert "OpenAI 40.0% 50.0% 40.0% 20.0%" in text
    assert "chatgpt-codex-connector 50.0%" in text
    assert "you enable for: copilot." in text


def test_a_history_with_no_agent(tmp_path):
    status, output, _ = crossgate("audit", repository(tmp_path, commit()))
    assert status == 0
    assert "100.0% of all commits show no agent" in output
    assert "Reviewer" not in output


def test_commit_text_stays_text(tmp_path):
    model = "[bold]x[/nope]\x1b]0;title\x07\u202e:smile:"
    folder = repository(tmp_path, commit(f"Aayudha-Model: {model}"))
    assert r"[bold]x[/nope]\x1b]0;title\x07\u202e:smile:" in crossgate("audit", folder)[1]
    assert crossgate("audit", folder, "--json")[1].isascii()


def test_odd_messages_and_settings_lose_no_commit(tmp_path):
    folder = repository(
        tmp_path,
        commit(raw=f"Caf\xe9\n\n{OPUS}".encode("latin-1")),
        commit(raw=f"\u4fee\u6b63\n\n{OPUS}".encode("shift_jis"), encoding="Shift_JIS"),
        commit(raw=f"Fix\n\n{OPUS}".encode(), encoding="no-such-encoding"),
        commit(raw=f"Fix\r\n\r\n{OPUS}\r\n\0after".encode()),
        commit("long " * 100_000, OPUS),
    )
    git(folder, "config", "i18n.logOutputEncoding", "UTF-16")
    git(folder, "config", "log.showSignature", "true")
    (folder / "HEAD").touch()
    history = audited(folder, GIT_DIR=str(tmp_path / "elsewhere"))["history"]
    assert (history["commits"], history["families"]) == (5, {"anthropic": 5})


def test_a_shallow_clone_says_so(mixed, tmp_path):
    git(tmp_path, "clone", "--bare", "--depth=2", mixed.as_uri(), ".")
    assert "git fetch --unshallow" in crossgate("audit", tmp_path)[1]


def test_what_is_not_a_history_is_refused_in_one_line(tmp_path):
    for name in "plain", "empty":
        (tmp_path / name).mkdir()
    git(tmp_path / "empty", "init")
    for name, cause in {
        "absent": "not a folder",
        "plain": "not a git repository",
        "empty": "no commits",
    }.items():
        status, output, errors = crossgate("audit", tmp_path / name, LC_ALL="C")
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert cause in errors
    assert "git is not installed" in crossgate("audit", tmp_path, PATH="")[2]


def test_a_damaged_history_is_not_reported_as_whole(tmp_path):
    repository(tmp_path, *(commit(day=day) for day in range(5)))
    oldest = subprocess.check_output(["git", "-C", tmp_path, "rev-parse", "HEAD~4"], text=True).strip()
    (tmp_path / ".git/objects" / oldest[:2] / oldest[2:]).unlink()
    status, output, errors = crossgate("audit", tmp_path)
    assert (status, output) == (2, "")
    assert oldest in errors


def test_a_terminal_gets_a_progress_bar_apart_from_the_output(mixed):
    screen, terminal = pty.openpty()
    command = [CROSSGATE, "audit", mixed, "--json"]
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as run:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as display, contextlib.suppress(OSError):
            while chunk := display.read(4096):
                shown += chunk
        assert json.load(run.stdout)["history"]["commits"] == 8
    assert b"Reading commits" in shown
