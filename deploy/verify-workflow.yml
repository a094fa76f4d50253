# A gate that builds on the fork's own runners. Copy this to .github/workflows/pinset-verify.yml,
# point the first `uses` at the pinset that your server runs, and add to .github/pinset.toml:
#
#   [[gate]]
#   name = "runners"
#   workflow = "pinset-verify.yml"
#   timeout = "3h"
name: pinset verify
# pinset finds its run by the id.
run-name: Verify ${{ inputs.gate }} on ${{ inputs.tag }} (${{ inputs.id }})

on:
  workflow_dispatch:
    inputs:
      id: { description: pinset's name for this run, required: true }
      gate: { description: The gate, required: true }
      tag: { description: The upstream tag, required: true }
      commit: { description: The commit that holds the set, required: true }
      target: { description: The commit that it is merged into, required: true }
      tree: { description: The tree that the set must make, required: true }

# A pin's code runs here, in the name of the default branch. pinset starts no workflow that uses a
# secret, or that can write to the repository or its caches.
permissions: {}
cache-mode: read

defaults:
  run:
    shell: bash

jobs:
  source:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: OWNER/pinset/deploy/actions/source@0000000000000000000000000000000000000000
        with:
          gate: ${{ inputs.gate }}
          tag: ${{ inputs.tag }}
          commit: ${{ inputs.commit }}
          target: ${{ inputs.target }}
          tree: ${{ inputs.tree }}

  build:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        # Add your GPU runner's label here.
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: pinset-source

      # The merged tree is in source/, and the gate's fork_files are in fork/.
      - name: Unpack
        run: |
          rm -rf source fork build
          tar -xzf source.tar.gz
          echo "::notice title=pinset device::$RUNNER_OS $RUNNER_ARCH"

      - name: Build
        run: |
          cmake -S source -B build -DCMAKE_BUILD_TYPE=Release
          cmake --build build --config Release --parallel 4

      # For llama.cpp, add `-L main`.
      - name: Test
        run: |
          ctest --test-dir build -C Release --output-on-failure | tee ctest.log
          # A skipped or disabled test is no failure.
          total=$(grep -E '^ *[0-9]+/[0-9]+ +Test +#' ctest.log | grep -cvE '\*\*\*(Skipped|Not Run \(Disabled\))')
          passed=$(grep -cE '^ *[0-9]+/[0-9]+ +Test +#.* Passed ' ctest.log)
          echo "::notice title=pinset count ctest::$passed/$total"
