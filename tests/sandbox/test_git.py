"""The commit graph and diffs, against real git."""

import random
import subprocess

import pytest

from crossgate.sandbox.git import Change, diverge, object_id
from crossgate.sandbox.model.diffs import FileDiff

LINES = [f"line {number}\n" for number in range(30)]
TEXT = "".join(LINES)


def git(folder, *arguments, stdin=None):
    return subprocess.run(
        ["git", *arguments], cwd=folder, input=stdin, check=True, capture_output=True
    ).stdout


@pytest.mark.parametrize("seed", range(8))
def test_git_applies_our_patches(tmp_path, seed):
    chance, lines = random.Random(seed), list(LINES)
    for _ in range(4):
        start = chance.randrange(len(lines))
        lines[start : start + chance.randrange(3)] = ["  new\r\n"] * chance.randrange(3)
    old, new = (text[: chance.choice([None, -1])].encode() for text in (TEXT, "".join(lines)))
    (tmp_path / "f").write_bytes(old)
    git(tmp_path, "apply", stdin=f"--- a/f\n+++ b/f\n{FileDiff('f', old, new).patch}\n".encode())
    assert (tmp_path / "f").read_bytes() == new


def test_blob_ids_are_gits(tmp_path):
    assert git(tmp_path, "hash-object", "--stdin", stdin=b"x\n").decode().strip() == object_id("blob", b"x\n")


def _ancestors(commit):
    return {commit}.union(*map(_ancestors, commit.parents))


def test_divergence_agrees_with_whole_ancestries(repo):
    chance, commits = random.Random(1), [repo.branches["main"]]
    for _ in range(25):
        parents = tuple(dict.fromkeys(chance.choices(commits[-6:], k=chance.choice([1, 1, 2]))))
        commits.append(repo.branches.commit(parents, {}, "", commits[0].author, commits[0].author))
    reach = {commit: _ancestors(commit) for commit in commits}
    for base in commits:
        for head in commits:
            merge_base, ahead, behind = diverge(base, head)
            assert (set(ahead), behind) == (reach[head] - reach[base], len(reach[base] - reach[head]))
            assert merge_base.depth == max(commit.depth for commit in reach[base] & reach[head])


async def test_renames_binaries_and_deletions_are_listed_as_github_does(sandbox, client):
    repo = sandbox.add_repository("acme/shop", {"same": "s\n", "alike": TEXT, "gone": "g\n"})
    repo.open_pull(
        [
            Change(
                "x",
                {"edited": TEXT + "z\n", "gone": None, "png": b"\0"},
                {"same": "moved", "alike": "edited"},
            )
        ]
    )
    files = (await client.get("/repos/acme/shop/pulls/1/files")).json
    assert [(f["filename"], f["status"], f.get("previous_filename"), f.get("patch")) for f in files] == [
        ("edited", "renamed", "alike", "@@ -28,3 +28,4 @@ line 26\n line 27\n line 28\n line 29\n+z"),
        ("gone", "removed", None, "@@ -1 +0,0 @@\n-g"),
        ("moved", "renamed", "same", None),
        ("png", "added", None, None),
    ]


@pytest.mark.parametrize("action", ["rebase", "update_branch"])
def test_changes_to_one_file_are_merged_and_the_approval_moves(sandbox, action):
    repo = sandbox.add_repository("acme/shop", {"f": TEXT})
    pull = repo.open_pull([Change("End", {"f": TEXT + "end\n"})])
    approved = pull.review("maintainer").commit
    pull.review("maintainer2", "changes_requested")
    tip = repo.commit_files({"f": "start\n" + TEXT, "other": "x\n"})
    getattr(pull, action)()
    assert pull.head.tree == {"f": f"start\n{TEXT}end\n".encode(), "other": b"x\n"}
    assert (pull.merge_base, [(file.path, file.count(b"+")) for file in pull.files]) == (tip, [("f", 1)])
    assert [review.commit for review in pull.reviews] == [pull.head, approved]


def test_equal_messages_share_neither_a_sha_nor_a_file(repo):
    first, second = repo.open_pull(["Same"]), repo.open_pull(["Same"])
    assert first.head.sha != second.head.sha
    assert first.files[0].path != second.files[0].path


def test_a_squash_keeps_the_files_and_drops_the_trailers(repo):
    pull = repo.open_pull(["One", "Two\n\nAayudha-Model: gpt-6-luna"])
    squashed = pull.merge()
    assert (repo.branches["main"], squashed.message, squashed.tree) == (squashed, "Two", pull.head.tree)


def test_a_queues_merge_keeps_what_was_pushed_to_the_base_meanwhile(repo):
    repo.queue.add(repo.open_pull())
    pushed = repo.advance(["Other work"])
    repo.queue.land()
    assert repo.branches["main"].parents[0] is pushed
