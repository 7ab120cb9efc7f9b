# Builds dendra for Linux and macOS when a version is tagged, and attaches the archives and the wheels to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # A binary needs the C library that it was built with or a newer one, so Linux builds use an old image.
        include:
          - { runner: ubuntu-24.04, container: "buildpack-deps:jammy" }
          - { runner: ubuntu-24.04-arm, container: "buildpack-deps:jammy" }
          - { runner: macos-latest, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v7
      - if: matrix.container != ''
        run: |
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: deploy/archive dist
      - uses: astral-sh/setup-uv@v7
      # maturin tags the wheel with the oldest C library that the binary can run on.
      - run: uvx 'maturin>=1.9,<2' build --release --out dist
      - run: uvx --from dist/*.whl dendra --version
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." -- *.tar.gz *.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
