#!/bin/sh
# Benchmarks picklock check beside Porcupine. Needs Go 1.22 and GNU time. Try -help for the flags.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
programs=$root/target/bench-checker
(cd "$root" && cargo build --release --bin picklock --target-dir target)
(cd "$root/bench/checker" && go build -o "$programs/" ./porcupine ./table)
exec "$programs/table" -picklock "$root/target/release/picklock" -porcupine "$programs/porcupine" "$@"
