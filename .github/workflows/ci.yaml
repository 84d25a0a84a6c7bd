name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The image's own release of Debian, so that the program built here runs in it.
      image: rust:1.95-bookworm
      # The image's test starts containers.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          apt-get update --quiet
          apt-get install --quiet --yes --no-install-recommends python3-pip python3-venv
          .ci/run
