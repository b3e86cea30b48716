#!/usr/bin/env python3
"""Runs every built-in lock, and rewrites the tables of docs/locks.md."""

import argparse
import io
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from first_finding import command
from runs import ROOT, Player, Result, build, picklock, print_table, seconds_to_finding

PAGE = ROOT / "docs" / "locks.md"
MARK = "<!-- bench/live/locks.py writes the rest of this page. -->\n"
RECIPE_SEEDS = range(1, 11)
RIGHT_SEEDS = range(1, 21)
SECONDS = 30


def flawed_row(lock: Result, player: Player, jobs: int) -> list[str]:
    commands = [command(["--lock", lock["name"]], "aimed", seed) for seed in RECIPE_SEEDS]
    results = player.play_all(commands, jobs)
    caught = [each for each in results if seconds_to_finding(each, SECONDS) < SECONDS]
    firsts = [each["findings"][0] for each in caught]
    causes = Counter(f"`{first['kind']}` after {first['fault'] or 'no fault'}" for first in firsts)
    told = ", ".join(f"{cause} ({count})" for cause, count in causes.most_common())
    verdict = f"{len(caught)}/{len(results)}: {told}"
    return [f"`{lock['name']}`", lock["about"], verdict, lock["breaks"], lock["fix"]]


def right_row(lock: Result, player: Player, jobs: int) -> list[str]:
    commands = [["run", "--lock", lock["name"], "--seed", str(seed)] for seed in RIGHT_SEEDS]
    results = player.play_all(commands, jobs)
    passed = sum(each["verdict"] == "pass" for each in results)
    faults = sum(sum(each["stats"]["faults"].values()) for each in results)
    audit = player.play(["audit", "--lock", lock["name"], "--lease", "1s"])
    return [
        f"`{lock['name']}`",
        lock["about"],
        f"`{lock['promise']}`",
        f"{passed}/{len(results)}, {faults:,} faults",
        f"{audit['verdict']}, {len(audit['cells'])} cells in {audit['seconds']:.0f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "picklock-runs" / "bench")
    parser.add_argument("--jobs", type=int, default=4)
    options = parser.parse_args()
    build()
    player, locks = Player(options.out), picklock("list")["locks"]
    flawed = [flawed_row(lock, player, options.jobs) for lock in locks if lock["expect"] == "fail"]
    right = [right_row(lock, player, options.jobs) for lock in locks if lock["expect"] == "pass"]
    with redirect_stdout(io.StringIO()) as tables:
        print("\n## Locks that fail\n")
        print_table(["Lock", "What it does", "Caught in 30 s", "What breaks it", "Fix"], flawed)
        print("## Locks that are right\n")
        print_table(["Lock", "What it does", "Promise", "Runs passed", "Audit"], right)
    introduction = PAGE.read_text().split(MARK)[0]
    PAGE.write_text(introduction + MARK + tables.getvalue().rstrip() + "\n")


if __name__ == "__main__":
    main()
