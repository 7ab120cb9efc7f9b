# Copy this to .github/workflows/ in a Java repository, and set the variable DENDRA_GIT_URL to dendra's own
# repository. GitHub evicts caches, so the models are committed. Make them once:
#   dendra index . --keep-models .github/dendra-models && git add .github/dendra-models
name: dendra

on:
  push:
    branches: [main]
  pull_request:

concurrency: dendra-${{ github.ref }}

permissions:
  contents: read
  security-events: write

jobs:
  index:
    runs-on: ubuntu-latest
    env:
      DENDRA_GIT_URL: ${{ vars.DENDRA_GIT_URL }}
    steps:
      - uses: actions/checkout@v5
        with:
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 21
      - id: version
        run: echo "commit=$(git ls-remote "$DENDRA_GIT_URL" HEAD | cut -f1)" >>"$GITHUB_OUTPUT"
      - id: binary
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/dendra
          key: dendra-binary-${{ steps.version.outputs.commit }}
      - if: steps.binary.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$DENDRA_GIT_URL"
      - uses: actions/cache@v5
        with:
          path: .dendra
          key: dendra-index-${{ github.sha }}
          restore-keys: dendra-index-
      - run: |
          dendra index . --models .github/dendra-models
          dendra gc --all
      - if: github.event_name == 'push'
        run: dendra export "$RUNNER_TEMP/tables"
      - if: github.event_name == 'push'
        uses: actions/upload-artifact@v7
        with:
          name: dendra-tables
          path: ${{ runner.temp }}/tables
      - if: github.event_name == 'pull_request'
        run: |
          dendra review HEAD~ HEAD --format sarif >"$RUNNER_TEMP/review.sarif"
          dendra review HEAD~ HEAD --fail=broken-use
      # A private repository needs GitHub's code scanning for this. The step above prints the findings either way.
      - if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/review.sarif
