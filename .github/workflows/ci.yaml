name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      # The tests install the lab's programs with it.
      - uses: mamba-org/setup-micromamba@v2
      # The tests on real nodes need Debian 12 and cgroup v1, which GitHub's runners do not have.
      - run: .ci/run --without-nodes
