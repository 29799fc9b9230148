name: Tests and wheels

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      # The Python tests compare with other solvers, not all of which exist for every system.
      - if: runner.os == 'Linux'
        run: scripts/test
      - if: runner.os != 'Linux'
        run: cargo test --locked

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      # One wheel serves this version of Python and all later ones.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: auto
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - name: Test the installed wheel
        run: |
          pip install dist/*.whl pandas pytest scipy
          rm -r python/certmdp  # or the tests would import it
          pytest python/tests/test_{answers,command,runtime}.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error
