name: CI

on:
  push:
    branches: [main]
  pull_request:

jobs:
  dev:
    runs-on: ubuntu-24.04
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        commands: [test demo test-all, peers lint, sanitize, clang, platforms, windows, package, c, cuda, python]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: for command in ${{ matrix.commands }}; do ./dev "$command"; done
