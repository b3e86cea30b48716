#!/usr/bin/env bash
# The size of the report of a million events, and the time that Chromium takes to open it.
# PICKLOCK_RELEASE names a folder that holds a build to use.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -n "${PICKLOCK_RELEASE:-}" ] || cargo build -q --release --bin picklock --example long_history
built=${PICKLOCK_RELEASE:-${CARGO_TARGET_DIR:-target}/release}
run=$(mktemp -d)
trap 'rm -r "$run"' EXIT

"$built/examples/long_history" 1000000 >"$run/history.jsonl"
# Two messages for each acquire and release, as most locks send.
awk -F'[:,]' '/"acquire"|"release"/ {
  reply = !/"invoke"/
  printf "{\"time\":%s,\"client\":%s,\"server\":%d,\"to\":\"%s\",\"name\":\"create\",\"reply\":%s}\n",
    $2, $4, $4 % 3, reply ? "client" : "server", reply ? "true" : "false"
}' "$run/history.jsonl" >"$run/messages.jsonl"
"$built/picklock" report "$run" >/dev/null
echo "$(wc -c <"$run/report.html") bytes"

# The clock starts with the navigation, and is read once the script has run and the page is laid out.
echo '<script>onload = () => { document.body.offsetHeight; document.title = "OPEN " + Math.round(performance.now()) + " ms" }</script>' >>"$run/report.html"
flags=(--headless --disable-gpu --disable-background-networking --disable-component-update --window-size="1280,900")
[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
for _ in 1 2 3 4 5; do
  chromium "${flags[@]}" --user-data-dir="$run/profile" --dump-dom "$run/report.html" 2>/dev/null | grep -o '<title>OPEN [0-9]* ms' | cut -d' ' -f2-
done
