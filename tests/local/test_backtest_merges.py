"""A merge from the base is undeclared work only if it has a change of its own. Real git makes the diffs."""

import pytest

from tests.support.git_history import History, judged

BY_CLAUDE = "Check first\n\nAayudha-Model: claude-opus-5.5"


def shop(words):
    return {"shop.py": words.replace(" ", "\n") + "\n"}


@pytest.mark.parametrize(
    ("merged", "reason"),
    [
        pytest.param("LOAD parse sum check pay log end", "cross-family-approval", id="the context changed"),
        pytest.param("LOAD parse sum pay check log end", "needs-person", id="it moved a line"),
        pytest.param("LOAD parse sum check pay log more end", "needs-person", id="it added a line"),
        pytest.param("load parse sum check pay log end", "needs-person", id="it undid the base's change"),
    ],
)
def test_a_merge_beside_the_bases_change(tmp_path, merged, reason):
    history = History(shop("load parse sum pay log end"))
    (own,) = history.work({"message": BY_CLAUDE, "files": shop("load parse sum check pay log end")})
    other = history.push("Rename", shop("LOAD parse sum pay log end"))
    update = history.commit([own, other], "Merge branch 'main' into topic", shop(merged))
    history.squash(1, [own, update])
    assert judged(history.save(tmp_path))[1].reason == reason
