# A nightly campaign in four shards, with one report. Copy it into .github/workflows, put a
# picklock.toml at your repository's root, and set the variable PICKLOCK_REPOSITORY to OWNER/NAME.
name: picklock

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.PICKLOCK_REPOSITORY }}
      - name: Build picklock and Toxiproxy
        run: |
          XDG_DATA_HOME="$RUNNER_TEMP" scripts/setup build toxiproxy
          cargo install --locked --path . --root "$RUNNER_TEMP/picklock"
          cp scripts/setup "$RUNNER_TEMP/picklock/bin/picklock-setup"
          # An artifact would lose the files' modes.
          tar -czf tools.tgz -C "$RUNNER_TEMP/picklock/bin" .
      - uses: actions/upload-artifact@v4
        with:
          name: tools
          path: tools.tgz
          overwrite: true

  campaign:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: tools
      - name: Install picklock and your service
        run: |
          sudo tar -xzf tools.tgz -C /usr/local/bin --no-same-owner
          picklock-setup zookeeper
      - name: Play this shard
        run: picklock campaign --budget 1h --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out nightly/${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: nightly
          overwrite: true

  report:
    needs: campaign
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tools
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: nightly
          merge-multiple: true
      - name: Merge the shards
        run: |
          tar -xzf tools.tgz
          ./picklock report nightly --gate
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: nightly
          overwrite: true
