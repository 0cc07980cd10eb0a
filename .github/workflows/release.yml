name: Release

# A tag such as v0.2.0 makes a draft release, which a person then publishes. Nothing goes to a registry.
on:
  push:
    tags: ['v*']

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # A binary needs a C library as new as the one that it was built on.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Build
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq && apt-get install -y -qq --no-install-recommends jq nodejs npm
          cargo build --profile dist --locked --package runbooks
          test "$(target/dist/runbooks --version)" = "runbooks ${GITHUB_REF_NAME#v}"

      - name: Pack, and follow the first guide from each package
        run: |
          scripts/package target/dist/runbooks target/packages
          scripts/try-install --from target/packages tarball deb npm
          for package in target/packages/*.tgz; do mv "$package" "${package%.tgz}-$(uname -m).tgz"; done

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/packages/

  draft:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true

      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum runbooks* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag \
            --notes 'CHANGELOG.md has the upgrade steps.' runbooks* SHA256SUMS
