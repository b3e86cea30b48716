#!/bin/sh
# Fuzzes the readers with libFuzzer for SECONDS (default: an hour). Needs a C++ compiler.
set -eu
cd "$(dirname "$0")"
host=$(rustc -vV | sed -n 's/^host: //p')
coverage=-Cllvm-args=-sanitizer-coverage
# Naming the target keeps the instrumentation out of build scripts.
RUSTFLAGS="-Cpasses=sancov-module $coverage-level=4 $coverage-inline-8bit-counters \
$coverage-pc-table $coverage-trace-compares" cargo build --release --target "$host"
mkdir -p corpus
exec "target/$host/release/picklock-fuzz" -max_total_time="${1:-3600}" -timeout=60 \
    -print_final_stats=1 corpus seeds
