name: release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  binary:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false

      # The actions and cargo-binstall find a release by these two lines.
      - name: Compare the manifest with the tag
        run: |
          for line in "version = \"${GITHUB_REF_NAME#v}\"" "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""; do
            grep -qxF "$line" Cargo.toml || { echo "::error::Cargo.toml lacks the line $line"; exit 1; }
          done

      - name: Build
        run: |
          rustup default 1.95
          deploy/build-archive "$TARGET" dist

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  image:
    needs: binary
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ matrix.target }}
          path: dist

      - name: Build the image around the released binary
        run: |
          tar -xzf "dist/pinset-$TARGET.tar.gz" -C dist pinset
          docker build -f deploy/Dockerfile --build-arg BINARY=released -t "pinset:${GITHUB_REF_NAME#v}" .
          docker run --rm "pinset:${GITHUB_REF_NAME#v}" --version
          docker save pinset | gzip >"pinset-image-${TARGET%%-*}.tar.gz"

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: image-${{ matrix.target }}
          path: pinset-image-*.tar.gz
          if-no-files-found: error

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true

      - name: Publish the archives and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum pinset-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag \
            --generate-notes pinset-*.tar.gz SHA256SUMS
