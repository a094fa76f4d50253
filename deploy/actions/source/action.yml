name: pinset source
description: >-
  Makes the merged tree that pinset asked for, fails if it is another tree, and uploads it as
  source.tar.gz, which holds the folders source and fork. It needs a Linux runner.

inputs:
  gate:
    description: The gate, whose fork_files are handed on.
    required: true
  tag:
    description: The upstream tag to merge the pins onto.
    required: true
  commit:
    description: The fork's commit that holds the set.
    required: true
  target:
    description: The fork's commit that it is merged into.
    required: true
  tree:
    description: The tree that the set must make.
    required: true
  artifact:
    description: The name of the artifact.
    default: pinset-source
  token:
    description: A token that can read the fork's contents and pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install pinset
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Make the tree
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GATE: ${{ inputs.gate }}
        TAG: ${{ inputs.tag }}
        COMMIT: ${{ inputs.commit }}
        TARGET: ${{ inputs.target }}
        TREE: ${{ inputs.tree }}
      run: |
        export PINSET_GITHUB_API=$GITHUB_API_URL PINSET_GITHUB_GIT=$GITHUB_SERVER_URL
        out=$(mktemp -d "$RUNNER_TEMP/pinset.XXXXXX")
        pinset export --repo "$GITHUB_REPOSITORY" --gate="$GATE" --tags="$TAG" \
          --commit="$COMMIT" --target="$TARGET" --tree="$TREE" --out "$out"
        # An artifact keeps neither modes nor links.
        tar -czf "$RUNNER_TEMP/source.tar.gz" -C "$out" source fork
        echo "::notice title=pinset tree::$TREE"

    - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/source.tar.gz
        compression-level: 0
        retention-days: 1
        if-no-files-found: error
