#!/usr/bin/env python3
"""Plays short runs of every right lock, on a quiet, a busy and a freezing machine, and counts the verdicts.

Exits with 1 if a run had a finding. Runs that did not pass keep their folders.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runs import RELEASE, ROOT, Result, build, picklock, print_table

SETTINGS = ["--lease", "1s", "--duration", "9s"]
SHARES = {"quiet": 0.7, "busy": 0.2, "frozen": 0.1}


@contextmanager
def every_core_taken() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(subprocess.Popen(["yes"], stdout=subprocess.DEVNULL).kill)
        yield


def freeze(harness: subprocess.Popen[bytes], history: Path, dice: random.Random) -> None:
    """Stops the harness alone, at some moment of the play; its servers and clients run on."""
    while not history.exists() and harness.poll() is None:
        time.sleep(0.05)
    time.sleep(dice.uniform(0.2, 8))
    harness.send_signal(signal.SIGSTOP)
    time.sleep(dice.uniform(1.5, 6))
    harness.send_signal(signal.SIGCONT)


def play(lock: str, seed: int, machine: str, out: Path) -> Result:
    """A result that is there already is used again, so that a soak can be taken up."""
    folder = out / f"{machine}-{lock}-{seed}"
    saved = folder.with_suffix(".json")
    if not saved.exists():
        shutil.rmtree(folder, ignore_errors=True)
        command = [str(RELEASE / "picklock"), "run", "--lock", lock, "--seed", str(seed), *SETTINGS]
        command += ["--json", "--out", str(folder)]
        harness = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        if machine == "frozen":
            freeze(harness, folder / "history.jsonl", random.Random(seed))
        saved.write_bytes(harness.communicate()[0])
        if harness.returncode == 0:
            shutil.rmtree(folder)
        else:
            print(f"status {harness.returncode}: {folder}", file=sys.stderr)
    result: Result = json.loads(saved.read_text())
    return result


def row(machine: str, results: list[Result]) -> list[str]:
    verdicts = Counter(result["verdict"] for result in results)
    counts = [len(results), verdicts["pass"], verdicts["inconclusive"], verdicts["fail"]]
    counts.append(sum(sum(result["stats"]["faults"].values()) for result in results))
    counts.append(sum(result["stats"]["grants"] for result in results))
    counts.append(sum(result["stats"]["unplanned"].get("pause", 0) for result in results))
    return [machine, *(f"{count:,}" for count in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=2 * len(os.sched_getaffinity(0)))
    parser.add_argument("--only", choices=list(SHARES), help="one kind of machine")
    parser.add_argument("--out", type=Path, default=ROOT / "picklock-runs" / "soak")
    options = parser.parse_args()
    build()
    options.out.mkdir(parents=True, exist_ok=True)
    locks = [lock["name"] for lock in picklock("list")["locks"] if lock["expect"] == "pass"]
    results: dict[str, list[Result]] = {}
    first = 1
    for machine, share in SHARES.items():
        seeds = range(first, first + round(options.runs * share))
        first = seeds.stop
        if options.only not in (None, machine):
            continue
        with every_core_taken() if machine == "busy" else ExitStack(), ThreadPoolExecutor(options.jobs) as pool:
            plays = [pool.submit(play, locks[seed % len(locks)], seed, machine, options.out) for seed in seeds]
            results[machine] = [each.result() for each in plays]
    heading = ["Machine", "Runs", "Pass", "Inconclusive", "Fail", "Faults", "Grants", "Stalls of the harness"]
    print_table(heading, [row(machine, played) for machine, played in results.items()])
    sys.exit(any(result["findings"] for played in results.values() for result in played))


if __name__ == "__main__":
    main()
