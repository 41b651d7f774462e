# A GitHub workflow that splits `falsify discover` over four machines, and merges their receipts.
# For `check`, put it in place of `discover` and leave out `--budget`.
name: falsify
on: pull_request
permissions:
  contents: read
env:
  FALSIFY_SOURCE: git+URL@TAG # this repository
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4]
    env:
      PART: ${{ matrix.part }}
      PARTS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -e . pytest "$FALSIFY_SOURCE"
      - run: falsify discover --shard "$PART/$PARTS" --budget 1200 --format json > "$RUNNER_TEMP/receipt-$PART.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: receipt-${{ matrix.part }}
          path: ${{ runner.temp }}/receipt-${{ matrix.part }}.json
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: receipt-*
          merge-multiple: true # or else several artifacts would get a folder each, and a single one would not
      - run: pipx install "$FALSIFY_SOURCE"
      - run: falsify report receipt-*.json --format github
