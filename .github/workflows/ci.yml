name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  proofs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install nox
      - run: nox -s falsify

  versions:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - { python: "3.10", session: pythons-3.10 }
          - { python: "3.12", session: pythons-3.12 }
          - { python: "3.13", session: pythons-3.13 }
          - { python: "3.10", session: lowest }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install nox
      - run: env -u CI nox -s "$SESSION" # the other job has the toolchains
        env:
          SESSION: ${{ matrix.session }}

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install nox
      - run: env -u CI nox -s pythons-3.13 # a test that needs another toolchain is skipped
