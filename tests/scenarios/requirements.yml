policy:
  review: {builtin: true}
  rules:
    - {name: risky, when: {labels: risky}, require: {from: maintainer2}}
    - {name: data, when: {paths: "**/*.sql"}, require: {approvals: 2}}
scenarios:
  - name: The built-in reviewer gives as many families as a rule needs
    models: approve
    steps:
      - open: {commits: [{message: "Index it\n\nAayudha-Model: claude-opus-5.5", files: {db/a.sql: "x\n"}}]}
      - expect: {verdict: pass, reason: cross-family-approval}

  - name: A rule's label applies until a person who is not an author removes it
    models: approve
    steps:
      - open: {commits: ["Retry\n\nAayudha-Model: claude-opus-5.5"]}
      - expect: pass
      - edit: {labels: [Risky], by: maintainer}
      - expect: {verdict: wait, reason: needs-person}
      - edit: {labels: [], by: author}
      - review: {by: maintainer}
      - expect: {verdict: wait, reason: needs-person}
      - review: {by: maintainer2}
      - expect: pass

  - name: A spot check that the policy gains takes a pass back
    models: approve
    steps:
      - open: {commits: ["Retry\n\nAayudha-Model: claude-opus-5.5"]}
      - expect: pass
      - set_policy: {review: {builtin: true}, spot_check: 100}
      - expect: {verdict: wait, reason: needs-person}
      - review: {by: maintainer}
      - expect: {verdict: pass, reason: person-approval}

  - name: Instruction files are reviewed anew after a push, and an imported script needs a person
    policy: {review: {builtin: true}, instruction_files: two-families}
    files: {CLAUDE.md: "Follow @docs/style.md and @setup.sh\n", docs/style.md: "Be brief.\n", setup.sh: "make\n"}
    models: approve
    steps:
      - open: {commits: [{message: "Style\n\nAayudha-Model: claude-opus-5.5", files: {docs/style.md: "Be plain.\n"}}]}
      - expect: pass
      - push: {commits: [{message: "More\n\nAayudha-Model: claude-opus-5.5", files: {CLAUDE.md: null}}]}
      - expect: {verdict: pass, reason: cross-family-approval}
      - push: {commits: [{message: "Set up\n\nAayudha-Model: claude-opus-5.5", files: {setup.sh: "make all\n"}}]}
      - expect: {verdict: wait, reason: needs-person}
