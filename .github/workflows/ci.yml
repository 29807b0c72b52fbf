name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.11" }
          - { os: ubuntu-24.04, python: "3.15" }
          - { os: windows-latest, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
          - { os: macos-15-intel, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" .ci/system-packages
      - if: matrix.python == '3.11'
        run: .ci/run
      - if: matrix.python != '3.11'
        run: python packaging/run.py --test

  lowest-versions:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo env "PATH=$PATH" .ci/system-packages
      - run: |
          pip install uv
          uv venv
          uv pip compile --resolution lowest-direct --all-extras pyproject.toml -o "$RUNNER_TEMP/lowest.txt"
          uv pip install --constraint "$RUNNER_TEMP/lowest.txt" --editable . --group test
      - run: .venv/bin/python -m pytest --numprocesses=2 --dist=worksteal

  standalone:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux build needs a C library at least as new as its builder's, so the builder is an old one.
          - { os: ubuntu-24.04, container: "python:3.11-bookworm" }
          - { os: windows-latest }
          - { os: macos-latest }
          - { os: macos-15-intel }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - if: runner.os != 'Linux'
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: .ci/system-packages
      - run: python packaging/build.py
      - run: python packaging/smoke.py
      - uses: actions/upload-artifact@v7
        with:
          name: mcgui-${{ runner.os }}-${{ runner.arch }}
          path: dist/mcgui-*
          if-no-files-found: error
