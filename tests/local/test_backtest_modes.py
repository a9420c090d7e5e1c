from contextlib import closing

from crossgate.local.backtest.diffs import Differ
from crossgate.local.git import Git
from tests.support.git_history import git


def test_heads_that_differ_only_in_a_mode_are_different_changes(tmp_path):
    def commit():
        git(tmp_path, "add", "-A")
        git(tmp_path, "-c", "user.name=M", "-c", "user.email=m@example.com", "commit", "--allow-empty", "-m.")
        return git(tmp_path, "rev-parse", "HEAD")

    git(tmp_path, "init")
    start = commit()
    (tmp_path / "run it").write_text("ls\n")
    plain, again = commit(), commit()
    (tmp_path / "run it").chmod(0o755)
    changes = [(start, head) for head in (plain, again, commit())]
    with closing(Differ(Git(tmp_path))) as differ:
        first, second, third = (each.digest for each in differ.fingerprints(changes).values())
    assert first == second != third is not None
