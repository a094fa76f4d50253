name: pinset check
description: >-
  Simulates and audits the pin set of a pull request, or else of the default branch, and writes the
  evidence to the job's summary. It needs no checkout, no secret and no server.

inputs:
  pr:
    description: The pull request's number. Empty checks the default branch.
    default: ${{ github.event.pull_request.number }}
  gate:
    description: A gate to run too, on a Linux runner, such as `compile`. Empty runs none.
    default: ""
  token:
    description: A token that can read the repository's contents and pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install pinset
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    # It is saved after the job's last step, so it is not used where a gate runs the pins' code.
    - name: Keep what was fetched
      if: inputs.gate == ''
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/pinset-cache/mirrors
        key: pinset-mirrors-${{ github.run_id }}
        restore-keys: pinset-mirrors-

    - name: Check the set
      shell: bash
      env:
        PINSET_CACHE_DIR: ${{ runner.temp }}/pinset-cache
        GH_TOKEN: ${{ inputs.token }}
        PR: ${{ inputs.pr }}
      run: |
        export PINSET_GITHUB_API=$GITHUB_API_URL PINSET_GITHUB_GIT=$GITHUB_SERVER_URL
        status=0
        for command in sim audit; do
          # Not to the log, where a line of a pin's code could pass for a workflow command.
          pinset "$command" --repo "$GITHUB_REPOSITORY" ${PR:+--pr "$PR"} --format markdown \
            >>"$GITHUB_STEP_SUMMARY" || status=$?
          echo >>"$GITHUB_STEP_SUMMARY"
        done
        echo "The evidence is in this job's summary."
        exit "$status"

    - name: Run the gate
      if: inputs.gate != ''
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PR: ${{ inputs.pr }}
        GATE: ${{ inputs.gate }}
        PINSET_CACHE_DIR: ${{ runner.temp }}/pinset-cache
      run: |
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq && sudo apt-get install -qq -y bubblewrap
          # Ubuntu 24.04 refuses bubblewrap its user namespaces.
          sudo sysctl -e kernel.apparmor_restrict_unprivileged_userns=0
        fi
        export PINSET_GITHUB_API=$GITHUB_API_URL PINSET_GITHUB_GIT=$GITHUB_SERVER_URL
        pinset verify --gate "$GATE" --repo "$GITHUB_REPOSITORY" ${PR:+--pr "$PR"} --format markdown \
          >>"$GITHUB_STEP_SUMMARY"
