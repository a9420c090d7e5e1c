# Change requests and labels that call for a person: who clears them, and where they follow the work.
policy:
  reviewers: [claude, chatgpt-codex-connector, gemini-code-assist]
  machine_users: [robot]
  person_required: {labels: [incident]}
scenarios:
  - name: a machine user cannot dismiss an objection
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - review: {by: maintainer, state: changes_requested}
      - dismiss: {by: robot, review_by: maintainer}
      - expect: {verdict: wait, reason: needs-person}

  - name: a label is cleared by the last to remove it, while they have write access
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"], labels: [Incident]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - edit: {by: "mergify[bot]", labels: []}
      - expect: {verdict: wait, reason: needs-person}
      - edit: {labels: [INCIDENT]}
      - set_permission: {login: helper, permission: read}
      - edit: {by: helper, labels: []}
      - expect: {verdict: wait, reason: needs-person}
      - edit: {labels: [incident]}
      - edit: {by: maintainer2, labels: []}
      - expect: pass
      - set_permission: {login: maintainer2, permission: read}
      - expect: {verdict: wait, reason: needs-person}

  - name: an app withdraws its own change request by dismissing it or by approving
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - review: {by: "gemini-code-assist[bot]", state: changes_requested}
      - dismiss: {by: "gemini-code-assist[bot]", review_by: "gemini-code-assist[bot]"}
      - expect: pass
      - review: {by: "gemini-code-assist[bot]", state: changes_requested}
      - dismiss: {by: "chatgpt-codex-connector[bot]", review_by: "gemini-code-assist[bot]"}
      - expect: {verdict: wait, reason: needs-person}
      - review: {by: "gemini-code-assist[bot]"}
      - expect: pass

  - name: an objection follows an earlier head to another branch, under further commits
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - open: {pr: 2, head_of: 1, commits: ["More\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, verdict: pass}
      - force_push: {commits: ["Try again\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: maintainer, state: changes_requested}
      - expect: {pr: 2, verdict: wait, reason: needs-person}
      - dismiss: {by: admin, review_by: maintainer}
      - expect: {pr: 2, verdict: pass}

  - name: closing the later of two pull requests on one head leaves its objection on the other
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - open: {pr: 2, head_of: 1}
      - review: {pr: 2, by: maintainer, state: changes_requested}
      - close: {pr: 2}
      - expect: {verdict: wait, reason: needs-person}

  - name: an objection to commits built on top does not reach the pull request below
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - open: {pr: 2, head_of: 1}
      - push: {pr: 2, commits: ["More\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {pr: 2, by: maintainer, state: changes_requested}
      - expect: pass

  - name: an objection follows a merge, a rewritten branch and a shared head in turn
    steps:
      - open: {branch: epic, commits: ["Start\n\nAayudha-Model: claude-opus-5.5"]}
      - open: {pr: 2, base: epic, commits: ["Part\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {pr: 2, by: "gemini-code-assist[bot]", state: changes_requested}
      - review: {by: "gemini-code-assist[bot]"}
      - merge: {pr: 2}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - expect: {verdict: wait, reason: needs-person}
      - close:
      - open: {pr: 3, branch: epic, commits: ["Rewrite\n\nAayudha-Model: claude-opus-5.5"]}
      - close: {pr: 3}
      - restart:
      - open: {pr: 4, head_of: 3}
      - review: {pr: 4, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 4, verdict: wait, reason: needs-person}
      - review: {pr: 4, by: "gemini-code-assist[bot]"}
      - expect: {pr: 4, verdict: pass}

  - name: what a reviewer withdrew on the second pull request does not come back on the third
    steps:
      - open: {branch: retry, commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: maintainer, state: changes_requested}
      - close:
      - open: {pr: 2, branch: retry, head_of: 1}
      - review: {pr: 2, by: maintainer}
      - close: {pr: 2}
      - open: {pr: 3, branch: retry, head_of: 1}
      - review: {pr: 3, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 3, verdict: pass}

  - name: an author of either pull request can neither clear an objection nor approve it away
    steps:
      - open: {by: admin, commits: [{message: "Add retry\n\nAayudha-Model: claude-opus-5.5", by: author}]}
      - review: {by: maintainer, state: changes_requested}
      - dismiss: {by: maintainer2, review_by: maintainer}
      - close:
      - open: {pr: 2, by: maintainer2, head_of: 1}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - review: {pr: 2, by: admin}
      - expect: {pr: 2, verdict: wait, reason: needs-person, reviews: {admin: author}}

  - name: a label follows the work, and a person clears it on either pull request
    steps:
      - open: {branch: retry, commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"], labels: [incident]}
      - close:
      - open: {pr: 2, branch: retry, head_of: 1}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, verdict: wait, reason: needs-person}
      - edit: {by: maintainer, labels: []}
      - expect: {pr: 2, verdict: pass}
      - edit: {by: maintainer, labels: [incident]}
      - edit: {by: "mergify[bot]", labels: []}
      - expect: {pr: 2, verdict: wait, reason: needs-person}
      - edit: {pr: 2, by: maintainer, labels: [incident]}
      - edit: {pr: 2, by: maintainer, labels: []}
      - expect: {pr: 2, verdict: pass}

  - name: an objection is found though no delivery about its pull request came
    steps:
      - webhooks: hold
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {by: maintainer, state: changes_requested}
      - close:
      - webhooks: drop
      - open: {pr: 2, head_of: 1}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, verdict: wait, reason: needs-person}

  - name: a sweep finds a label that was put on the closed pull request with no delivery
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - close:
      - open: {pr: 2, head_of: 1}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, verdict: pass}
      - webhooks: hold
      - edit: {by: maintainer, labels: [incident]}
      - webhooks: drop
      - sweep:
      - expect: {pr: 2, verdict: wait, reason: needs-person}

  - name: an outsider's objection, an unlisted app's and another label do not follow
    steps:
      - open: {branch: retry, commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"], labels: [docs]}
      - review: {by: stranger, state: changes_requested}
      - review: {by: "coderabbitai[bot]", state: changes_requested}
      - close:
      - open: {pr: 2, branch: retry, head_of: 1}
      - review: {pr: 2, by: "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, verdict: pass}

  - name: findings take back a clean comment through a rebase, until the next one, and a reply does not
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\nReviewed commit: {head}"}
      - reply: {by: "chatgpt-codex-connector[bot]"}
      - review: {by: "gemini-code-assist[bot]", state: commented}
      - expect: pass
      - advance:
      - rebase:
      - review: {by: "chatgpt-codex-connector[bot]", state: commented}
      - reply: {by: "chatgpt-codex-connector[bot]"}
      - expect: {verdict: wait, reason: needs-review, reviews: {"chatgpt-codex-connector[bot]": commented}}
      - advance:
      - rebase:
      - expect: wait
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\nReviewed commit: {head}"}
      - expect: pass

  - name: late findings on another diff leave the clean comment alone
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - push: {commits: ["Fix it\n\nAayudha-Model: claude-opus-5.5"]}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\nReviewed commit: {head}"}
      - review: {by: "chatgpt-codex-connector[bot]", state: commented, at: previous}
      - expect: pass

  - name: security findings hold for their diff, whenever the clean comment comes
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5.5"]}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "### Codex Security Review\n\nThe token is logged.\n\nReviewed commit: {head}"}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\nReviewed commit: {head}"}
      - expect: wait
      - push: {commits: ["Fix it\n\nAayudha-Model: claude-opus-5.5"]}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\nReviewed commit: {head}"}
      - expect: pass
