policy:
  reviewers: [{app: claude}, {app: chatgpt-codex-connector}]
  autonomy: {earn_after: 1, areas: {docs: ["docs/**"]}}
  critic: count
  machine_users: [robot]

scenarios:
  - name: undeclared work earns nothing
    steps:
      - open: {}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [&code "Code\n\nAayudha-Model: claude-opus-5.5"]}
      - review: {pr: 2, by: &codex "chatgpt-codex-connector[bot]"}
      - expect: {pr: 2, reason: needs-person}

  - name: a critic's pass, an exemption and another family's pass keep the count, and only the last raises it
    policy: {reviewers: [{app: chatgpt-codex-connector}], critic: count, exempt: {paths: [notes.md]}}
    steps:
      - open: {commits: ["Code\n\nAayudha-Model: claude-opus-5.5\nAayudha-Critic-Model: gpt-6-luna"]}
      - expect: {reason: critic-approval}
      - merge: {}
      - open: {pr: 2, commits: [{message: *code, files: {notes.md: "a\n"}}]}
      - expect: {pr: 2, reason: exempt}
      - merge: {pr: 2}
      - open: {pr: 3, commits: [*code]}
      - review: {pr: 3, by: *codex}
      - merge: {pr: 3}
      - set_policy: {reviewers: [{app: chatgpt-codex-connector}], autonomy: {earn_after: 2}}
      - open: {pr: 4, commits: [*code]}
      - review: {pr: 4, by: *codex}
      - expect: {pr: 4, reason: needs-person}
      - set_policy: {reviewers: [{app: chatgpt-codex-connector}], autonomy: {earn_after: 1}}
      - expect: {pr: 4, verdict: pass}

  - name: a person's change request resets the area even though it was met
    steps:
      - open: {commits: [*code]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - open: {pr: 3, commits: [*code]}
      - review: {pr: 3, by: maintainer, state: changes_requested}
      - review: {pr: 3, by: maintainer}
      - expect: {pr: 2, verdict: pass}
      - merge: {pr: 3}
      - expect: {pr: 2, reason: needs-person}

  - name: a dismissed change request resets the area too, with no delivery to tell of it
    steps:
      - open: {commits: [*code]}
      - webhooks: hold
      - review: {by: maintainer, state: changes_requested}
      - dismiss: {by: admin, review_by: maintainer}
      - webhooks: drop
      - review: {by: maintainer2}
      - expect: pass
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, reason: needs-person}

  - name: change requests by an app, an outsider or a machine user reset nothing
    steps:
      - open: {commits: [*code]}
      - review: {by: *codex, state: changes_requested}
      - review: {by: outsider, state: changes_requested}
      - review: {by: robot, state: changes_requested}
      - review: {by: *codex}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, verdict: pass}

  - name: every touched area must be earned, a rename's old one included
    files: {src/guide.md: "A guide\n"}
    steps:
      - open: {commits: [{message: *code, files: {docs/a.md: "a\n"}}]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [{message: *code, rename: {src/guide.md: docs/guide.md}}]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, reason: needs-person}

  - name: a reset leaves other areas alone
    steps:
      - open: {commits: [{message: *code, files: {docs/a.md: "a\n"}}]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2}
      - merge: {pr: 2}
      - open: {pr: 3, commits: [{message: *code, files: {docs/b.md: "b\n"}}]}
      - review: {pr: 3, by: *codex}
      - expect: {pr: 3, verdict: pass}

  - name: a pass for an earlier head is no pass, and the files pushed since are reset
    steps:
      - open: {commits: [{message: *code, files: {docs/a.md: "a\n"}}]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: maintainer}
      - webhooks: hold
      - push: {pr: 2, commits: [{files: {docs/c.md: "c\n"}}]}
      - merge: {pr: 2}
      - webhooks: reversed
      - open: {pr: 3, commits: [{message: *code, files: {docs/b.md: "b\n"}}]}
      - review: {pr: 3, by: *codex}
      - expect: {pr: 3, reason: needs-person}

  - name: only an admin can pause and resume
    policy: {reviewers: [{app: chatgpt-codex-connector}]}
    steps:
      - open: {commits: [*code]}
      - review: {by: *codex}
      - pause: {by: maintainer}
      - expect: pass
      - pause: {}
      - resume: {by: maintainer}
      - expect: {verdict: wait, reason: needs-person}
      - resume: {}
      - expect: pass

  - name: a pass for another base is no pass
    steps:
      - advance: {branch: side}
      - open: {base: side, commits: [*code]}
      - review: {by: maintainer}
      - webhooks: hold
      - edit: {base: main}
      - merge: {}
      - webhooks: reversed
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, reason: needs-person}

  - name: a same-family review raises nothing, nor does an override beside a person's approval
    policy: {reviewers: [{app: claude}, {app: chatgpt-codex-connector}], autonomy: {earn_after: 1}}
    steps:
      - open: {commits: [*code]}
      - review: {by: "claude[bot]"}
      - review: {by: maintainer}
      - override: {by: admin}
      - expect: {reason: override, reviews: {"claude[bot]": same-family}}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, reason: needs-person}

  - name: one merge raises each area that it touches, and one without a pass resets each
    policy:
      reviewers: [{app: chatgpt-codex-connector}]
      autonomy: {earn_after: 1, areas: {docs: docs, text: "**/*.md"}}
    steps:
      - open: {commits: [{message: *code, files: {docs/a.md: "a\n"}}]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [{message: *code, files: {docs/b.png: "b\n", notes.md: "n\n"}}]}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, verdict: pass}
      - open: {pr: 3, commits: [*code]}
      - review: {pr: 3, by: *codex}
      - expect: {pr: 3, reason: needs-person}
      - open: {pr: 4, commits: [{rename: {docs/a.md: src/a.txt}}]}
      - merge: {pr: 4}
      - expect: {pr: 2, reason: needs-person}

  - name: a change request resets nothing until its pull request merges, and an override does not spare it
    steps:
      - open: {commits: [*code]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - open: {pr: 3, commits: [*code]}
      - review: {pr: 3, by: maintainer, state: changes_requested}
      - dismiss: {pr: 3, by: admin, review_by: maintainer}
      - override: {pr: 3, by: admin}
      - expect: {pr: 2, verdict: pass}
      - merge: {pr: 3}
      - expect: {pr: 2, reason: needs-person}

  - name: a revert by an agent resets the area, though it is a clean merge itself
    steps:
      - open: {commits: [*code]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, body: "Reverts #1", commits: [*code]}
      - review: {pr: 2, by: *codex}
      - merge: {pr: 2}
      - open: {pr: 3, commits: [*code]}
      - review: {pr: 3, by: *codex}
      - expect: {pr: 3, reason: needs-person}

  - name: a merge that is held back by another pull request on its head has no pass
    steps:
      - open: {commits: [*code]}
      - review: {by: maintainer}
      - open: {pr: 2, head_of: 1}
      - expect: {reason: shared-head}
      - merge: {}
      - review: {pr: 2, by: *codex}
      - expect: {pr: 2, reason: needs-person}

  - name: a reset fails the merge group of a pass that rested on the count
    steps:
      - open: {commits: [*code]}
      - review: {by: maintainer}
      - merge: {}
      - open: {pr: 2, commits: [*code]}
      - review: {pr: 2, by: *codex}
      - enqueue: {prs: [2]}
      - expect: {group: true, conclusion: success}
      - advance: {commits: ['Revert "Code (#1)"']}
      - expect: {group: true, conclusion: failure}
