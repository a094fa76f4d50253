#!/usr/bin/env bash
# Puts pinset on a runner's PATH: the release whose version this checkout of the action has.
# It uses no cache, which a pin's build may have written.
set -euo pipefail
command -v pinset && exit

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$(dirname "$0")/../../Cargo.toml")
case $RUNNER_OS/$RUNNER_ARCH in
Linux/X64) target=x86_64-unknown-linux-gnu ;;
Linux/ARM64) target=aarch64-unknown-linux-gnu ;;
macOS/X64) target=x86_64-apple-darwin ;;
macOS/ARM64) target=aarch64-apple-darwin ;;
*)
    echo "::error::pinset has no binary for $RUNNER_OS on $RUNNER_ARCH; use a Linux or macOS runner"
    exit 1
    ;;
esac

archive=pinset-$target.tar.gz
release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version
cd "$(mktemp -d "$RUNNER_TEMP/pinset.XXXXXX")"
if ! curl --fail --silent --show-error --location --retry 3 --remote-name-all \
    "$release/$archive" "$release/SHA256SUMS"; then
    echo "::error::cannot download pinset $version; pin the action to the commit of a release"
    exit 1
fi
grep " $archive\$" SHA256SUMS | shasum --algorithm 256 --check
tar -xzf "$archive" pinset
pwd >>"$GITHUB_PATH"
