import os
import sys
from pathlib import Path

import pytest

from tests.agent.machine import Machine


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A scratch home and repository, and an environment with nothing of the real machine's in it."""
    home = tmp_path / "home"
    home.mkdir()
    for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.defpath]))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (home / ".gitconfig").write_text("[user]\n\tname = Dev\n\temail = dev@example.com\n")
    machine = Machine(home, tmp_path / "repo")
    machine.repo.mkdir()
    monkeypatch.chdir(machine.repo)
    machine.sh("git init -q -b main && git commit -q --allow-empty -m Start")
    return machine
