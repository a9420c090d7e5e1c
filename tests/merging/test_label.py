import pytest

from tests.support.autonomy import repository_with


@pytest.mark.parametrize(
    ("keys", "app", "merges"),
    [
        pytest.param("merge: {}", "labeller", False, id="not named"),
        pytest.param("merge: {label_apps: 'Labeller[bot]'}", "labeller", True, id="listed"),
        pytest.param("merge: {label_apps: github-actions}", "github-actions", True, id="listed workflows"),
        pytest.param("merge: {}", "chatgpt-codex-connector", True, id="a reviewer"),
        pytest.param("merge: {label_apps: []}", "chatgpt-codex-connector", False, id="a reviewer left out"),
        pytest.param("merge: {}", "claude", False, id="a reviewer that opened it"),
        pytest.param("merge: {}\nexempt: {authors: renovate}", "renovate", True, id="an exempt author"),
        pytest.param("merge: {}\nautomation: 'sorter[bot]'", "sorter", True, id="automation"),
        pytest.param("merge: {}\ntools: {'helper[bot]': google}", "helper", False, id="only described"),
    ],
)
async def test_whose_label_asks_for_a_merge(lite, keys, app, merges):
    pull = (await repository_with(lite, keys)).open_pull(by="claude[bot]")
    pull.review("maintainer")
    pull.edit(labels=["automerge"], by=f"{app}[bot]")
    await lite.settle()
    assert (pull.state == "MERGED", "`merge.label_apps`" in pull.check.summary) == (merges, not merges)
