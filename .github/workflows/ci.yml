name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  readme:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        command:
          - scripts/run snakemake --cores 4 all
          - scripts/run pytest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the system's tools
        run: sudo .ci/packages && scripts/fetch-axe
      - run: ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: contains(matrix.command, 'snakemake')
        with:
          name: figures
          path: figures
