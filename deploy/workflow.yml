# pinset with no server: copy this to .github/workflows/pinset.yml, and in `uses` name the
# repository that publishes pinset and the commit of one of its releases.
name: pinset

on:
  pull_request:
    # Add the folder of your release scripts, if pinset runs them.
    paths:
      - "**/pr-set.json"
      - "**/feature-checks.json"
      - "**/repos.y*ml"
      - gitaggregate.y*ml
      - odoo/spec.y*ml
      - odoo/frozen.yaml
      - "**/pending-merges.d/**"
      - "**.patch"
      - "**.diff"
      - .github/pinset.toml
  schedule:
    - cron: "17 */3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: pinset-${{ github.ref }}
  cancel-in-progress: true

jobs:
  sim:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: OWNER/pinset/deploy/actions/check@0000000000000000000000000000000000000000
        # To compile too, in a fork of llama.cpp or with a compile gate of your own:
        # with:
        #   gate: compile
