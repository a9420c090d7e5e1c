policy: {reviewers: [claude, chatgpt-codex-connector]}
scenarios:
  - name: A file in a folder that a steering folder links to needs a person
    files: {tools/review/guide.md: "Be strict.\n"}
    links: {.claude/skills: ../tools}
    steps:
      - open: {commits: [{message: "Add\n\nAayudha-Model: gpt-6-luna", files: {tools/new/run.sh: "true\n"}}]}
      - review: {by: "claude[bot]"}
      - expect: {verdict: wait, reason: needs-person}

  - name: A link pushed to the default branch withdraws a pass, and its removal gives it back
    files: {AGENTS.md: docs/a.md}
    steps:
      - &open
        open: {commits: [{message: "Edit\n\nAayudha-Model: gpt-6-luna", files: {docs/a.md: "Relax.\n"}}]}
      - review: {by: "claude[bot]"}
      - expect: {verdict: pass}
      - advance: {commits: [{links: {AGENTS.md: docs/a.md}}]}
      - expect: {verdict: wait, reason: needs-person}
      - advance: {commits: [{files: {AGENTS.md: null}}]}
      - expect: {verdict: pass}

  - name: An import made in two pushes is found when their deliveries are reversed
    steps:
      - *open
      - review: {by: "claude[bot]"}
      - webhooks: hold
      - advance: {commits: [{files: {CLAUDE.md: "@docs/index.md\n"}}]}
      - advance: {commits: [{files: {docs/index.md: "@a.md\n"}}]}
      - webhooks: reversed
      - expect: {verdict: wait, reason: needs-person}

  - name: The next push finds an import whose own delivery was lost
    steps:
      - *open
      - review: {by: "claude[bot]"}
      - webhooks: hold
      - advance: {commits: [{files: {CLAUDE.md: "@docs/a.md\n"}}]}
      - webhooks: drop
      - advance
      - expect: {verdict: wait, reason: needs-person}

  - name: A sweep finds an import whose delivery was lost
    steps:
      - *open
      - review: {by: "claude[bot]"}
      - webhooks: hold
      - advance: {commits: [{files: {CLAUDE.md: "@docs/a.md\n"}}]}
      - webhooks: drop
      - sweep
      - expect: {verdict: wait, reason: needs-person}

  - name: An imported file is not exempt
    policy: {reviewers: [claude], exempt: {paths: docs/}}
    files: {pkg/CLAUDE.md: "@../docs/a.md\n"}
    steps:
      - *open
      - expect: {verdict: wait, reason: needs-person}
