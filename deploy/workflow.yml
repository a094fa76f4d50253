# pinset with no server: copy this to .github/workflows/pinset.yml, and set the repository
# variables PINSET_GIT_URL and PINSET_COMMIT to the source that it should build pinset from.
name: pinset

on:
  pull_request:
    paths:
      - "**/pr-set.json"
      - "**/feature-checks.json"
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
    defaults:
      run:
        # Naming the shell turns on pipefail, so that tee keeps pinset's exit status.
        shell: bash
    env:
      GH_TOKEN: ${{ github.token }}
      PR: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/cache/restore@v4
        id: binary
        with:
          path: ~/.cargo/bin/pinset
          key: pinset-${{ runner.os }}-${{ runner.arch }}-${{ vars.PINSET_COMMIT }}

      - name: Build pinset
        if: steps.binary.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.PINSET_GIT_URL }}
          COMMIT: ${{ vars.PINSET_COMMIT }}
        run: cargo install --locked --git "${URL:?set PINSET_GIT_URL}" --rev "${COMMIT:?set PINSET_COMMIT}"

      # Saved at once: the usual step saves nothing when the set fails.
      - uses: actions/cache/save@v4
        if: steps.binary.outputs.cache-hit != 'true'
        with:
          path: ~/.cargo/bin/pinset
          key: ${{ steps.binary.outputs.cache-primary-key }}

      - name: Simulate the set
        run: pinset sim --repo "$GITHUB_REPOSITORY" ${PR:+--pr "$PR"} --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Audit the entries
        if: ${{ !cancelled() }}
        run: pinset audit --repo "$GITHUB_REPOSITORY" ${PR:+--pr "$PR"} --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
