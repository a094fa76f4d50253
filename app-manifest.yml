# The GitHub App that `pinset setup` registers. It adds the name, the addresses and any
# permission asked for by a flag. With these permissions pinset cannot change any code.
name: pinset
description: Checks this fork's pinned pull requests against upstream's tags.
public: false

default_permissions:
  metadata: read # who may give commands, and which checks a branch requires
  contents: read # fetching, and push events
  merge_queues: read # merge_group events
  checks: write # the check runs
  pull_requests: write # the evidence comment
  issues: write # the alert issue, and reactions to commands

default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - push
  - repository
