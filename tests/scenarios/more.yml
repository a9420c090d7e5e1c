policy:
  reviewers: &reviewers [{app: claude}, {app: chatgpt-codex-connector}, {app: gemini-code-assist}]

scenarios:
  - name: a force-push keeps the old builder and voids the approval
    steps:
      - open: &by-claude {commits: ["Add retry\n\nAayudha-Model: claude-sonnet-5.5"]}
      - review: &codex {by: "chatgpt-codex-connector[bot]"}
      - force_push: {commits: ["Start again\n\nAayudha-Model: gemini-4-argon"]}
      - expect: {verdict: wait, builders: [anthropic, google], reviews: {"chatgpt-codex-connector[bot]": stale}}

  - name: a head that was never evaluated still leaves its builder
    steps:
      - webhooks: hold
      - open: *by-claude
      - push: &by-gpt {commits: ["Tidy up\n\nAayudha-Model: gpt-6-luna"]}
      - force_push: *by-claude
      - webhooks: drop
      - sweep: {}
      - expect: {verdict: wait, builders: [anthropic, openai]}

  - name: an edit that was never delivered still leaves its builder
    steps:
      - open: *by-claude
      - webhooks: hold
      - edit: {body: "Aayudha-Model: gpt-6-luna"}
      - edit: {body: ""}
      - webhooks: drop
      - review: *codex
      - expect: {verdict: wait, builders: [anthropic, openai]}

  - name: whoever rebases is not an author, and whoever force-pushes new work is
    steps:
      - open: *by-claude
      - advance: {}
      - rebase: {by: maintainer}
      - review: {by: maintainer}
      - expect: {verdict: pass, reviews: {maintainer: counts}}
      - force_push: {by: maintainer, commits: [{message: Rewrite, by: author}]}
      - review: {by: maintainer}
      - expect: {verdict: wait, reviews: {maintainer: author}}

  - name: a rebase that only moves the lines keeps an approval
    files: {app.py: "a\nb\nc\nd\ne\nf\ng\nh\n"}
    steps:
      - open: {commits: [{message: Extend, files: {app.py: "a\nb\nc\nd\ne\nf\ng\nh\ni\n"}}]}
      - review: {by: maintainer}
      - advance: {commits: [{message: Prefix, files: {app.py: "first\na\nb\nc\nd\ne\nf\ng\nh\n"}}]}
      - rebase: {}
      - expect: {verdict: pass, reviews: {maintainer: carried-over}}

  - name: a rebase that changes the context voids an approval
    files: {app.py: "a\nb\nc\nd\n"}
    steps:
      - open: {commits: [{message: Extend, files: {app.py: "a\nb\nc\nd\ne\n"}}]}
      - review: {by: maintainer}
      - advance: {commits: [{message: Alter, files: {app.py: "a\nB\nc\nd\n"}}]}
      - rebase: {}
      - expect: {verdict: wait, reviews: {maintainer: stale}}

  - name: a moved commit id is not believed when the review was never delivered
    policy: {reviewers: [chatgpt-codex-connector], undeclared: any-reviewer}
    steps:
      - open: *by-claude
      - webhooks: hold
      - review: *codex
      - advance: {}
      - update_branch: {files: {src/extra.py: "x = 1\n"}}
      - webhooks: drop
      - sweep: {}
      - expect: {verdict: wait, reviews: {"chatgpt-codex-connector[bot]": stale}}

  - name: an approval is carried over after a restart
    steps:
      - open: *by-claude
      - review: *codex
      - restart: {}
      - reword: {message: "Add retries\n\nAayudha-Model: claude-sonnet-5.5"}
      - expect: {conclusion: success, reviews: {"chatgpt-codex-connector[bot]": carried-over}}

  - name: an opener's own approval achieves nothing
    steps:
      - open: *by-claude
      - review: {by: author}
      - expect: {verdict: wait, conclusion: null}

  - name: a maintainer who pushes to a fork is an author
    steps:
      - open: {by: outsider}
      - push: {by: maintainer, commits: [{message: Fix, by: outsider}]}
      - review: {by: maintainer}
      - expect: {verdict: wait, reviews: {maintainer: author}}
      - review: {by: maintainer2}
      - expect: {verdict: pass, reason: person-approval}

  - name: gaining write access makes an approval count
    steps:
      - open: *by-claude
      - review: {by: newcomer}
      - expect: {verdict: wait, reviews: {newcomer: no-write-access}}
      - set_permission: {login: newcomer, permission: write}
      - expect: pass

  - name: committers may approve if policy says so
    policy: {committers_may_approve: true}
    steps:
      - open: *by-claude
      - push: {by: maintainer}
      - review: {by: maintainer}
      - expect: {verdict: pass, reason: person-approval}

  - name: an author cannot shed a label that needs a person, but someone else can
    policy: {reviewers: *reviewers, person_required: {labels: [incident]}}
    steps:
      - open: {<<: *by-claude, labels: [incident]}
      - review: *codex
      - edit: {labels: []}
      - expect: {verdict: wait, reason: needs-person}
      - open: {<<: *by-claude, labels: [incident], pr: 2}
      - review: {<<: *codex, pr: 2}
      - edit: {labels: [], pr: 2, by: maintainer}
      - expect: {verdict: pass, pr: 2}

  - name: a stack is judged by the branch at its foot
    policy: {reviewers: *reviewers, person_required: {branches: ["release/*"]}}
    steps:
      - advance: {branch: release/2}
      - open: {<<: *by-claude, base: release/2, branch: lower}
      - open: {<<: *by-claude, base: lower, pr: 2}
      - review: {<<: *codex, pr: 2}
      - expect: {verdict: wait, reason: needs-person, pr: 2}

  - name: a commit on a pull request's branch is a push to it
    steps:
      - open: {<<: *by-claude, branch: retry}
      - review: *codex
      - advance: {<<: *by-gpt, branch: retry}
      - expect: {verdict: wait, builders: [anthropic, openai]}

  - name: authors pass to a new pull request from the same branch
    steps:
      - open: {<<: *by-claude, branch: retry, by: maintainer}
      - close: {}
      - open: {branch: retry, pr: 2}
      - review: {by: maintainer, pr: 2}
      - expect: {verdict: wait, pr: 2, reviews: {maintainer: author}}

  - name: a branch whose pull request was merged starts clean
    steps:
      - open: {<<: *by-claude, branch: work}
      - merge: {by: maintainer}
      - open: {<<: *by-gpt, branch: work, pr: 2}
      - expect: {builders: [openai], pr: 2}

  - name: a push frees the pull request that shared the head
    steps:
      - advance: {branch: staging}
      - open: *by-claude
      - review: *codex
      - open: {pr: 2, head_of: 1, base: staging}
      - expect: {verdict: wait, reason: shared-head}
      - push: {pr: 2}
      - expect: pass

  - name: a merge group with a waiting member fails, and one without it passes
    steps:
      - open: *by-claude
      - open: {<<: *by-claude, pr: 2}
      - review: {<<: *codex, pr: 2}
      - enqueue: {prs: [1, 2]}
      - expect: {conclusion: failure, group: true}
      - enqueue: {prs: [2]}
      - expect: {conclusion: success, group: true}

  - name: a push to a member fails its merge group
    steps:
      - open: *by-claude
      - review: *codex
      - enqueue: {prs: [1]}
      - push: {}
      - expect: {verdict: block, group: true}

  - name: a sweep finds a merge group that was never delivered
    steps:
      - open: *by-claude
      - review: *codex
      - webhooks: hold
      - enqueue: {prs: [1]}
      - webhooks: drop
      - sweep: {}
      - expect: {verdict: pass, group: true}

  - name: breaking the policy blocks, and mending it passes again
    steps:
      - open: *by-claude
      - review: *codex
      - set_policy: "reviewers: ["
      - expect: {verdict: block, reason: invalid-policy}
      - set_policy: "reviewers: [{app: chatgpt-codex-connector}]"
      - expect: pass

  - name: breaking a policy that only observes blocks nothing
    policy: {mode: observe}
    steps:
      - open: *by-claude
      - expect: {verdict: wait, conclusion: neutral}
      - set_policy: "aprovals: 1"
      - expect: {conclusion: neutral, reason: invalid-policy}

  - name: the other spelling of the policy file is read
    files: {.github/crossgate.yaml: "undeclared: pass\n"}
    steps:
      - open: {}
      - expect: {verdict: pass, reason: exempt}

  - name: an invalid organisation policy blocks
    org_policy: "mode: [\n"
    steps:
      - open: *by-claude
      - expect: {verdict: block, reason: invalid-policy}

  - name: an approval of a long pull request counts
    steps:
      - open: {<<: *by-claude, filler: 300, body: "Aayudha-Model: claude-opus-5.5"}
      - review: *codex
      - expect: {verdict: pass, reason: cross-family-approval}

  - name: more commits than can be read need a person
    steps:
      - open: {<<: *by-claude, filler: 2000}
      - review: *codex
      - expect: {verdict: wait, reason: needs-person}

  - name: an override outlasts a rebase but not a change request
    steps:
      - open: *by-claude
      - override: {by: admin}
      - advance: {}
      - rebase: {}
      - expect: {verdict: pass, reason: override}
      - review: {by: maintainer, state: changes_requested}
      - expect: {verdict: block, reason: changes-requested}
