from tests.support.autonomy import ALWAYS, approved, repository_with
from tests.support.browser import NARROW, assert_accessible, sign_in
from tests.support.visitor import visitor

AREAS = "autonomy: {earn_after: 2, areas: {docs: [docs/**, '*.md'], <i>billing: src/billing}}\n"


async def with_history(world):
    """Docs are earned, billing was reverted, and other files have one clean merge. Give a pass in docs."""
    repository = await repository_with(world, AREAS + "merge: {}")
    for path in ("docs/a.md", "README.md", "src/a.py", "src/billing/tax.py"):
        merged = await approved(world, repository, path, by="maintainer", labels=["automerge"])
    repository.advance([f"Undo\n\nThis reverts commit {merged.merge_commit.sha}."])
    return await approved(world, repository, "docs/b.md")


async def test_the_page_gives_each_areas_standing_and_last_reset(world):
    pull = await with_history(world)
    async with visitor(world, "maintainer") as reader:
        shown = await reader.get(f"/autonomy/{pull.repository.id}")
        listed = await reader.get("/autonomy")
    assert "docs docs/**, *.md Earned 2 Never" in shown.words
    assert "<i>billing src/billing Needs a person 0 of 2 #4 was reverted" in shown.words
    assert "other files Needs a person 1 of 2 Never" in shown.words
    assert "Pause autonomy" not in shown.words
    assert "acme/shop Not paused After 2 clean merges in a row With the label automerge" in listed.words


async def test_an_admin_pauses_and_resumes_in_a_browser(lite, page):
    pull = await with_history(lite)
    await sign_in(page, f"{lite.service.url}/autonomy")
    await assert_accessible(page)
    await page.get_by_role("link", name="acme/shop").click()
    await page.get_by_label("Where").select_option("organisation")
    await page.get_by_label("Reason for pausing").fill("A <b>bad</b> release")
    await page.get_by_role("button", name="Pause autonomy").click()
    await page.get_by_text("A <b>bad</b> release").wait_for()
    await lite.settle()
    assert pull.check.conclusion is None
    await page.set_viewport_size(NARROW)
    await assert_accessible(page)
    await page.get_by_role("button", name="Resume all of acme").click()
    await page.get_by_text("That pause has ended").wait_for()
    await lite.settle()
    assert pull.check.conclusion == "success"


async def test_a_refusal_names_its_cause_and_keeps_the_reason(lite):
    repository = await repository_with(lite, ALWAYS)
    repository.set_permission("maintainer", "admin")
    path = f"/autonomy/{repository.id}/pause"
    async with visitor(lite, "maintainer") as admin, visitor(lite, "author") as writer:
        too_wide = await admin.post(path, scope="organisation", reason="Bad release")
        assert (too_wide.status, "Only an owner of the organisation" in too_wide.words) == (409, True)
        assert 'value="Bad release"' in too_wide.text
        assert (await admin.post(path, reason="Bad release")).status == 400
        assert (await writer.post(path, scope="repository", reason="Bad release")).status == 403
    assert (await approved(lite, repository)).state == "MERGED"


async def test_an_admins_token_cannot_use_the_switch(lite):
    repository = await repository_with(lite, ALWAYS)
    token = {"Authorization": f"Bearer {lite.sandbox.user_token('admin')}"}
    async with visitor(lite) as script:
        form = {"scope": "repository", "reason": "Bad release"}
        reply = await script.request("POST", f"/autonomy/{repository.id}/pause", data=form, headers=token)
    assert reply.headers["Location"].startswith("/auth/sign-in")
    assert (await approved(lite, repository)).state == "MERGED"
