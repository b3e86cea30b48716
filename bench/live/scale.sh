#!/usr/bin/env bash
# Times each command at its usual size and at ten times that, and prints a Markdown table.
# With --hour it also plays a run of an hour. Needs GNU time.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
[ -n "${PICKLOCK_RELEASE:-}" ] || cargo build --release --manifest-path "$root/Cargo.toml" --bin picklock
PATH=${PICKLOCK_RELEASE:-${CARGO_TARGET_DIR:-$root/target}/release}:$PATH
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

row() {
  command time --quiet --output used --format '%x | %e' picklock "$@" --json >result 2>/dev/null || true
  local grant
  grant=$(sed -n 's/.*"first_grant":\([0-9.]*\).*/\1/p' result)
  echo "| \`$*\` | $(<used) | $grant |"
}

large=(--clients 100 --locks 100 --servers 5)
echo '| Command | Status | Seconds | First grant |'
echo '|---|--:|--:|--:|'
row list
row doctor
row vet --lock zk-fenced
row run --lock zk-fenced --seed 1 --out usual
row run --lock zk-fenced --seed 1 "${large[@]}" --out large
row run --lock zk-poll --seed 1 --stop-on-finding --out found
row run --lock zk-poll --seed 1 --stop-on-finding "${large[@]}" --out found-large
for run in found found-large; do
  row replay $run
  row shrink $run
done
row audit --lock zk-fenced --lease 1s
row audit --lock zk-fenced --lease 1s --servers 5
runs=(usual large)
if [ "${1:-}" = --hour ]; then
  row run --lock redis-lease --seed 1 --duration 1h --out hour
  runs+=(hour)
fi
for run in "${runs[@]}"; do
  row check "$run/history.jsonl"
  row report "$run"
done
