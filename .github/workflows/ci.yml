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
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" .ci/system-packages && .ci/run
      - if: runner.os != 'Linux'
        run: python packaging/run.py --test

  standalone:
    strategy:
      fail-fast: false
      matrix:
        # A Linux build needs a C library at least as new as its builder's, so the builder is an old one.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" .ci/system-packages
      - run: python packaging/build.py
      - run: python packaging/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: mcgui-${{ runner.os }}
          path: dist/mcgui-*
          if-no-files-found: error
