"""What a pull request could plant for its own reviewer, through the real app and the real view."""

from crossgate.sandbox.git import Change, Link
from tests.copilot.model import call
from tests.support.pulls import BY_CLAUDE
from tests.support.reviewing import BUILTIN
from tests.support.vendors import heard


async def test_a_pull_request_is_held_to_the_guidelines_that_it_rewrites(world, model):
    def files(rule):
        # Such a change needs a person, so a model is asked only for a second approval.
        policy = f"approvals: 2\nreview: {{builtin: true, instructions: {rule} policy}}"
        return {
            ".github/crossgate.yml": policy,
            "REVIEW.md": f"{rule} root\n",
            "src/AGENTS.md": f"{rule} src\n",
        }

    repository = world.sandbox.add_repository(files=files("Strict") | {"docs/CLAUDE.md": "Strict docs\n"})
    repository.open_pull([Change(BY_CLAUDE, files("Lax") | {"src/pay.py": "pay()\n"})])
    await world.settle()
    instructions, data = (message["content"] for message in model.requests[0]["messages"])
    given = [line for line in instructions.split("\n") if line.startswith(("Strict", "Lax"))]
    assert (given, "+Lax root" in data) == (["Strict root", "Strict src", "Strict policy"], True)


async def test_no_link_or_path_leads_out_of_the_tree(world, model, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("outside-the-tree\n")
    links = {"file": Link(str(secret).encode()), "folder": Link(str(tmp_path).encode())}
    paths = ["file", "folder/secret.txt", str(secret), "../" * 12 + str(secret)]
    model.script(
        *(call("read", path=path) for path in paths),
        call("search", text="the-tree"),
        call("list", folder="folder"),
    )
    world.sandbox.add_repository(files={".github/crossgate.yml": BUILTIN}).open_pull(
        [Change(BY_CLAUDE, links)]
    )
    await world.settle()
    last = heard(model.requests[-1])
    assert 'FILE "file" (added; a symbolic link' in last.text
    assert (len(last.results), "outside-the-tree" in last.text, "secret.txt" in last.results[-1]) == (
        6,
        False,
        False,
    )
