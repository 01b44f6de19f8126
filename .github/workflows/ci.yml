name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian, for its Chromium and Slurm. The test cluster needs a host name that is on loopback.
    container:
      image: python:3.14-bookworm
      options: --init --hostname localhost
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
