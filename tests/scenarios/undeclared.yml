policy:
  reviewers: &apps [claude, chatgpt-codex-connector, gemini-code-assist]

scenarios:
  - name: undeclared work stays so through a squash under a trailer, until the description names a model
    steps:
      - open: {commits: [Add the export, &typo "Fix a typo\n\nAayudha-Model: claude-opus-5.5"]}
      - reword: {message: *typo}
      - review: &codex {by: "chatgpt-codex-connector[bot]"}
      - expect: &person {verdict: wait, reason: needs-person, builders: [anthropic]}
      - edit: {body: &named "Aayudha-Model: claude-opus-5.5"}
      - expect: &passes {verdict: pass, reason: cross-family-approval, builders: [anthropic]}
  - name: and in a new pull request from the same head under another branch's name
    steps:
      - open: {commits: [Add the export, *typo]}
      - reword: {message: *typo}
      - close: {}
      - open: {pr: 2, head_of: 1}
      - review: {<<: *codex, pr: 2}
      - expect: {<<: *person, pr: 2}
      - edit: {pr: 2, body: *named}
      - expect: {<<: *passes, pr: 2}
  - name: a closed description's builder follows the head to another branch, but covers nothing there
    steps:
      - open: {commits: [Add the export], body: *named}
      - close: {}
      - open: {pr: 2, head_of: 1, commits: [*typo]}
      - review: {<<: *codex, pr: 2}
      - expect: {<<: *person, pr: 2}
      - close: {pr: 2}
      - open: {pr: 3, commits: [*typo], body: "Aayudha-Model: gpt-6-luna"}
      - close: {pr: 3}
      - open: {pr: 4, head_of: 3}
      - review: {<<: *codex, pr: 4}
      - expect: {pr: 4, verdict: wait, builders: [anthropic, openai]}
  - name: and through a force-push that no delivery told of
    steps:
      - open: {}
      - webhooks: hold
      - force_push: {commits: [*typo]}
      - webhooks: drop
      - restart
      - review: *codex
      - expect: *person
  - name: and into a new pull request from the branch
    steps:
      - open: {branch: export}
      - close: {}
      - open: {pr: 2, branch: export, commits: [*typo]}
      - review: {<<: *codex, pr: 2}
      - expect: {<<: *person, pr: 2}
      - edit: {pr: 2, body: *named}
      - expect: {<<: *passes, pr: 2}
  - name: and into the pull request that it is merged into, whose older description does not cover it
    steps:
      - open: {branch: lower, body: *named}
      - open: {pr: 2, base: lower, commits: [Add the export, *typo]}
      - merge: {pr: 2}
      - review: *codex
      - expect: *person
  - name: declared work that is merged in under a bare title is still declared
    steps:
      - open: {branch: lower, commits: [*typo]}
      - open: {pr: 2, base: lower, body: *named}
      - merge: {pr: 2, by: maintainer}
      - review: *codex
      - expect: *passes
  - name: a new pull request keeps what the old description covered
    steps:
      - open: {branch: export, body: *named}
      - advance: {}
      - rebase: {}
      - close: {}
      - open: {pr: 2, branch: export, head_of: 1}
      - review: {<<: *codex, pr: 2}
      - expect: {<<: *passes, pr: 2}
  - name: a commit that Crossgate squashed from undeclared work is undeclared
    steps:
      - open: {commits: ["Export (#7)\n\nAayudha-Model: claude-opus-5.5\nCrossgate-Undeclared-Commits: 2"]}
      - review: *codex
      - expect: *person

  - name: a description covers its commits through a rebase, an update and a reword
    steps:
      - open: {body: "Assisted-by: Claude Code:claude-opus-5.5"}
      - advance: {}
      - rebase: {}
      - advance: {}
      - update_branch: {by: maintainer}
      - reword: {message: Squashed}
      - review: *codex
      - expect: *passes
  - name: a footer, a co-author or a tool with no model covers nothing
    steps:
      - open: {body: "🤖 Generated with [Claude Code](https://claude.com/claude-code)"}
      - edit: {body: "Co-Authored-By: Claude Opus 5.5 <noreply@anthropic.com>"}
      - edit: {body: "Assisted-by: Claude Code"}
      - review: *codex
      - expect: *person
  - name: a description that admits to an unknown model covers nothing
    policy: {reviewers: *apps, unknown_builder: two-families}
    steps:
      - open: {body: "Aayudha-Model: claude-opus-5.5\nAayudha-Model: unknown"}
      - review: *codex
      - review: &gemini {by: "gemini-code-assist[bot]"}
      - expect: {verdict: wait, reason: needs-person, builders: [anthropic, unknown]}
  - name: a description delivered after a later push does not cover that push
    steps:
      - open: {}
      - webhooks: hold
      - edit: {body: *named}
      - push: {}
      - webhooks: reversed
      - review: *codex
      - expect: *person
  - name: an app that adds its summary to the description does not renew it
    steps:
      - open: {body: *named}
      - push: {}
      - edit: {by: "coderabbitai[bot]", body: "Aayudha-Model: claude-opus-5.5\n\nSummary: adds an export."}
      - review: *codex
      - expect: *person
      - edit: {body: *named}
      - expect: *passes
  - name: a description does not cover the commits that a later retarget brings in
    steps:
      - advance: {branch: staging}
      - open: {base: staging, body: *named}
      - edit: {base: main}
      - review: *codex
      - expect: *person

  - name: a merge that changes the diff is undeclared
    steps:
      - open: {commits: [*typo]}
      - advance: {}
      - update_branch: {files: {src/extra.py: "x = 1\n"}}
      - review: *codex
      - expect: *person
  - name: clean merges add nothing when their deliveries are lost
    steps:
      - webhooks: hold
      - open: {commits: [*typo]}
      - advance: {}
      - update_branch: {}
      - push: {commits: [*typo]}
      - advance: {}
      - update_branch: {}
      - webhooks: drop
      - review: *codex
      - expect: *passes

  - name: what an agent pushes is that agent's, whoever it names as the author
    steps:
      - open: {commits: [*typo]}
      - push: {by: "gemini-code-assist[bot]", commits: [{message: Fix, by: author}]}
      - review: *gemini
      - expect: {verdict: wait, reason: needs-review, builders: [anthropic, google]}
      - review: *codex
      - expect: pass
  - name: also before the opening
    steps:
      - open: {by: "claude[bot]", commits: [{message: Fix, by: author}]}
      - review: *codex
      - expect: *passes
  - name: a person's push to an agent's pull request is undeclared
    steps:
      - open: {by: "claude[bot]"}
      - push: {}
      - review: *codex
      - expect: *person
  - name: a catalogued formatter adds nothing, also after a person's rebase
    steps:
      - open: {commits: [*typo]}
      - push: {by: "pre-commit-ci[bot]"}
      - advance: {}
      - rebase: {}
      - review: *codex
      - expect: *passes
  - name: a formatter's address on a person's push is undeclared
    steps:
      - open: {commits: [*typo]}
      - push: {commits: [&forged {message: Format, by: "pre-commit-ci[bot]"}]}
      - review: *codex
      - expect: *person
  - name: also at the opening
    steps:
      - open: {commits: [*typo, *forged]}
      - review: *codex
      - expect: *person
  - name: a formatter's address on an agent's push is the agent's
    steps:
      - open: {commits: [*typo]}
      - push: {by: "chatgpt-codex-connector[bot]", commits: [*forged]}
      - review: *codex
      - expect: {verdict: wait, builders: [anthropic, openai]}
  - name: an agent's fix does not cover a person's commit on an update by Dependabot
    steps:
      - open: {by: "dependabot[bot]"}
      - push: {commits: [*typo]}
      - review: *codex
      - expect: *passes
      - push: {}
      - review: *codex
      - expect: *person

  - name: an unknown app that only pushes is an unknown builder, even under a trailer
    steps:
      - open: {commits: [*typo]}
      - push: {by: "acme-fixer[bot]", commits: [{message: *typo, by: author}]}
      - review: *codex
      - expect: &unknown {verdict: wait, reason: needs-person, builders: [anthropic, unknown]}
  - name: an unknown app that opens is not exempt as undeclared work
    policy: {reviewers: *apps, undeclared: pass}
    steps:
      - open: {by: "acme-fixer[bot]"}
      - expect: {verdict: wait, reason: needs-person, builders: [unknown]}
      - set_policy: {exempt: {authors: ["acme-fixer[bot]"]}}
      - expect: {verdict: pass, reason: exempt}
  - name: github-actions is unknown until policy lists it
    steps:
      - open: {commits: [*typo]}
      - push: {by: "github-actions[bot]"}
      - review: *codex
      - expect: *unknown
      - set_policy: {reviewers: *apps, automation: "GitHub-Actions[bot]"}
      - expect: *passes
      - set_policy: {reviewers: *apps, tools: {"github-actions[bot]": openai}}
      - expect: {verdict: wait, reason: needs-review, builders: [anthropic, openai]}
  - name: an app that only updates or rebases the branch adds nothing
    steps:
      - open: {commits: [*typo]}
      - advance: {}
      - update_branch: {by: "mergify[bot]"}
      - advance: {}
      - rebase: {by: "mergify[bot]"}
      - advance: {}
      - update_branch: {by: "chatgpt-codex-connector[bot]"}
      - review: *codex
      - expect: *passes
  - name: tools takes the account of a catalogued agent
    policy: {reviewers: *apps, tools: {"devin-ai-integration[bot]": [anthropic]}}
    steps:
      - open: {by: "devin-ai-integration[bot]"}
      - review: *codex
      - expect: *passes
  - name: policy cannot call an agent automation
    policy: {reviewers: *apps, automation: ["chatgpt-codex-connector[bot]"]}
    steps:
      - open: {commits: [*typo]}
      - push: {by: "chatgpt-codex-connector[bot]"}
      - expect: {verdict: wait, builders: [anthropic, openai]}
  - name: a user account in automation adds nothing, and is no person
    policy: {reviewers: *apps, automation: [robot]}
    steps:
      - open: {commits: [*typo]}
      - review: {by: robot}
      - expect: {verdict: wait, reviews: {robot: machine-user}}
      - push: {by: robot}
      - review: *codex
      - expect: *passes

  - name: two families approve work with no builder
    policy: {reviewers: *apps, undeclared: two-families}
    steps:
      - open: {}
      - review: *codex
      - expect: {verdict: wait, reason: needs-review}
      - review: *gemini
      - expect: {verdict: pass, reason: app-approval, builders: []}
      - push: {by: "acme-fixer[bot]"}
      - expect: {verdict: wait, reason: needs-person}
  - name: an organisation can lock both keys
    org_policy: {reviewers: *apps, locked: [undeclared, automation]}
    policy: {undeclared: any-reviewer, automation: [author]}
    steps:
      - open: {commits: [Add the export, *typo]}
      - review: *codex
      - expect: *person
  - name: a critic does not count beside an undeclared commit
    policy: {critic: count, undeclared: any-reviewer}
    steps:
      - open: {commits: ["Export\n\nAayudha-Critic-Model: gpt-6-luna"]}
      - push: {commits: ["Fix\n\nAayudha-Model: claude-opus-5.5\nAayudha-Critic-Model: gpt-6-luna"]}
      - expect: *person
