#!/usr/bin/env bash
# Times `picklock check` on long histories of its own format. Needs GNU time, and 1.1 GB in $TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --quiet --release --bin picklock --example long_history
built=${CARGO_TARGET_DIR:-target}/release
generate=$built/examples/long_history
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints one row. Fails unless the verdict is a pass.
measure() {
  command time -o "$scratch/usage" -f '%e %U %S %M' "$built/picklock" check "$2" >/dev/null
  awk -v name="$1" '{ printf "| %s | %.1f s | %.1f s | %.1f MB |\n", name, $1, $2 + $3, $4 * 1.024 / 1000 }' "$scratch/usage"
}

echo '| History | Wall time | CPU time | Peak memory |'
echo '|---|---|---|---|'
"$generate" 10000000 >"$scratch/history.jsonl"
measure '10 million events, from a file' "$scratch/history.jsonl"
"$generate" 10000000 silent >"$scratch/history.jsonl"
measure 'The same, with a silent holder on each lock' "$scratch/history.jsonl"
"$generate" 100000000 | measure '100 million events, piped from the generator' -
