# Where rules meet: inherited work, lost deliveries, forks, critics and apps that the catalog lacks.
policy: {reviewers: [{app: claude}, {app: chatgpt-codex-connector}, {app: gemini-code-assist}]}
scenarios:
  - name: a description declares the model for work from a closed pull request
    steps:
      - open: {branch: retry, commits: ["Add retry\n\nCo-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"]}
      - close
      - open: {pr: 2, branch: retry, commits: ["Add retry\n\nCo-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"], body: "Assisted-by: Copilot:claude-opus-5"}
      - expect: {pr: 2, builders: [anthropic]}
  - name: a description covers merged-in work only once it is saved again
    steps:
      - open: {branch: retry, commits: ["Add retry\n\nAayudha-Model: claude-opus-5"], body: "Assisted-by: Copilot:claude-opus-5"}
      - open: {pr: 2, base: retry, commits: ["Add retry\n\nCo-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"]}
      - merge: {pr: 2}
      - expect: {builders: [anthropic, unknown]}
      - edit: {body: "Both parts.\n\nAssisted-by: Copilot:claude-opus-5"}
      - expect: {builders: [anthropic]}
  - name: a description does not cover a push whose delivery overtook it
    steps:
      - open: {commits: ["Add retry\n\nCo-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"]}
      - webhooks: hold
      - edit: {body: "Assisted-by: Copilot:claude-opus-5"}
      - push: {commits: ["Add retry\n\nCo-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"]}
      - webhooks: reversed
      - expect: {builders: [anthropic, unknown]}
  - name: builders and authors pass up three layers of a stack
    steps:
      - open: {branch: foot, commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - open: {pr: 2, branch: middle, base: foot}
      - open: {pr: 3, base: middle, by: maintainer, commits: ["Add retry\n\nAayudha-Model: gpt-6"]}
      - merge: {pr: 3}
      - merge: {pr: 2}
      - force_push
      - review: {by: maintainer}
      - expect: {verdict: wait, builders: [anthropic, openai], reviews: {maintainer: author}}
  - name: a fork's branch of the same name passes nothing on
    steps:
      - open: {by: outsider, branch: retry, commits: ["Add retry\n\nAayudha-Model: gpt-6"]}
      - close
      - open: {pr: 2, branch: retry, commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - expect: {pr: 2, builders: [anthropic]}
  - name: a listed app outside the catalog builds with its families
    policy: {reviewers: [{app: acme-review, families: openai}, {app: chatgpt-codex-connector}]}
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - push: {by: "acme-review[bot]"}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - expect: {verdict: wait, builders: [anthropic, openai], reviews: {"chatgpt-codex-connector[bot]": same-family}}
  - name: an app that is not listed is an unknown builder
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - push: {by: "formatter[bot]"}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - expect: {verdict: wait, reason: needs-person, builders: [anthropic, unknown]}
  - name: an empty commit needs no critic
    policy: {critic: count}
    steps:
      - open: {commits: [{message: "Add retry\n\nAayudha-Model: claude-opus-5\nAayudha-Critic-Model: gpt-6", files: {retry.py: "3"}}]}
      - push: {commits: [{message: Run the tests again, files: {retry.py: "3"}}]}
      - expect: {reason: critic-approval}
      - push: {commits: [{files: {retry.py: "4"}}]}
      - expect: wait
  - name: a clean update needs no critic, and one with a change does
    policy: {critic: count}
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5\nAayudha-Critic-Model: gpt-6"]}
      - advance
      - update_branch
      - expect: {reason: critic-approval}
      - advance
      - update_branch: {files: {retry.py: "4"}}
      - expect: wait
  - name: an approval after a lost push to a fork counts once a sweep has come
    steps:
      - open: {by: outsider}
      - webhooks: hold
      - push: {by: outsider}
      - webhooks: drop
      - review: {by: maintainer}
      - expect: wait
      - sweep
      - expect: pass
  - name: a fork's only commit is what was approved, though no delivery came
    steps:
      - webhooks: hold
      - open: {by: outsider}
      - review: {by: maintainer}
      - webhooks: drop
      - sweep
      - expect: {verdict: pass, reviews: {maintainer: counts}}
  - name: but not if that commit was force-pushed after the approval
    steps:
      - webhooks: hold
      - open: {by: outsider}
      - review: {by: maintainer}
      - reword: {by: outsider, message: Retry}
      - webhooks: drop
      - sweep
      - expect: {verdict: wait, reviews: {maintainer: stale}}
  - name: an approval does not follow a retarget that no delivery told of
    steps:
      - advance: {branch: next, commits: ["Earlier work\n\nAayudha-Model: claude-opus-5"]}
      - open: {base: next, commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - webhooks: hold
      - review: {by: "chatgpt-codex-connector[bot]"}
      - edit: {base: main}
      - webhooks: drop
      - sweep
      - expect: {verdict: wait, reviews: {"chatgpt-codex-connector[bot]": stale}}
  - name: a clean-review comment does not follow a retarget
    steps:
      - advance: {branch: next}
      - open: {base: next, commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - comment: {by: "chatgpt-codex-connector[bot]", body: "Codex Review: Didn't find any major issues.\n\n**Reviewed commit:** `{head}`"}
      - expect: pass
      - edit: {base: main}
      - expect: wait
  - name: a label that an author added and removed unseen still needs a person
    policy: {person_required: {labels: incident}, reviewers: {app: chatgpt-codex-connector}}
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - webhooks: hold
      - edit: {labels: [Incident]}
      - edit: {labels: []}
      - webhooks: drop
      - sweep
      - expect: {reason: needs-person}
  - name: a person's push ends an automation account's standing
    steps:
      - open: {by: "dependabot[bot]"}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - expect: {reason: app-approval}
      - push: {commits: [{by: "dependabot[bot]"}]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - expect: {reason: needs-person, reviews: {"chatgpt-codex-connector[bot]": unknown-builder}}
  - name: a closed pull request's pass is not left to a new one on its head
    steps:
      - open: {commits: ["Add retry\n\nAayudha-Model: claude-opus-5"]}
      - review: {by: "chatgpt-codex-connector[bot]"}
      - close
      - open: {pr: 2, head_of: 1}
      - expect: {pr: 2, verdict: wait}
  - name: ending observation fails a merge group that was neutral
    policy: {mode: observe}
    steps:
      - open
      - enqueue: {prs: [1]}
      - expect: {group: true, conclusion: neutral}
      - set_policy: {mode: enforce}
      - expect: {group: true, conclusion: failure}
      - expect: {conclusion: in_progress}
