# The GitHub App's manifest. The set-up page adds the addresses and any chosen permissions, and submits it.
name: Crossgate
description: Lets AI-built pull requests merge only after an independent review.
public: false

default_permissions:
  checks: write # to post the verdict
  contents: read # commits, diffs and the policy file
  issues: read # GitHub sends comments on pull requests, such as a clean review, only with this
  members: read # to hear that a reviewer has lost access
  merge_queues: read
  metadata: read
  pull_requests: read
  statuses: write # GitHub lets a required check be pinned only to an app that has this

default_events:
  - check_run
  - check_suite
  - installation_target
  - issue_comment
  - member
  - membership
  - merge_group
  - organization
  - pull_request
  - pull_request_review
  - push
  - repository
  - team
  - team_add
