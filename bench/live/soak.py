#!/usr/bin/env python3
"""Plays short runs of every right lock, on a quiet, a busy and a freezing machine, and counts the verdicts.

Exits with 1 if a run had a finding. Runs that did not pass keep their folders.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from runs import ROOT, Harness, Player, Result, build, picklock, print_table

SETTINGS = ["--lease", "1s", "--duration", "9s"]
SHARES = {"quiet": 0.7, "busy": 0.2, "frozen": 0.1}


@contextmanager
def every_core_taken() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(subprocess.Popen(["yes"], stdout=subprocess.DEVNULL).kill)
        yield


def freeze(harness: Harness, folder: Path, dice: random.Random) -> None:
    """Stops the harness alone, at some moment of the play; its servers and clients run on."""
    while not (folder / "history.jsonl").exists() and harness.poll() is None:
        time.sleep(0.05)
    time.sleep(dice.uniform(0.2, 8))
    harness.send_signal(signal.SIGSTOP)
    time.sleep(dice.uniform(1.5, 6))
    harness.send_signal(signal.SIGCONT)


def play(player: Player, lock: str, seed: int, machine: str) -> Result:
    meddle = partial(freeze, dice=random.Random(seed)) if machine == "frozen" else None
    return player.play(["run", "--lock", lock, "--seed", str(seed), *SETTINGS], meddle)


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
    locks = [lock["name"] for lock in picklock("list")["locks"] if lock["expect"] == "pass"]
    results: dict[str, list[Result]] = {}
    first = 1
    for machine, share in SHARES.items():
        seeds = range(first, first + round(options.runs * share))
        first = seeds.stop
        if options.only not in (None, machine):
            continue
        player = Player(options.out / machine)
        with every_core_taken() if machine == "busy" else ExitStack(), ThreadPoolExecutor(options.jobs) as pool:
            plays = [pool.submit(play, player, locks[seed % len(locks)], seed, machine) for seed in seeds]
            results[machine] = [each.result() for each in plays]
    heading = ["Machine", "Runs", "Pass", "Inconclusive", "Fail", "Faults", "Grants", "Stalls of the harness"]
    print_table(heading, [row(machine, played) for machine, played in results.items()])
    sys.exit(any(result["findings"] for played in results.values() for result in played))


if __name__ == "__main__":
    main()
