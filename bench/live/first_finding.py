#!/usr/bin/env python3
"""Times the first finding of the aimed and the random nemesis, on every flawed lock."""

import argparse
import re
import shlex
import subprocess
from pathlib import Path
from statistics import geometric_mean, median

from runs import RELEASE, ROOT, Player, build, picklock, print_table, seconds_to_finding

CAPS = {"aimed": 60, "random": 300}
SEEDS = {"aimed": 10, "random": 3}


def subjects() -> dict[str, list[str]]:
    locks = [lock["name"] for lock in picklock("list")["locks"] if lock["expect"] == "fail"]
    found = {name: ["--lock", name] for name in locks}
    program = str(RELEASE / "examples" / "defects")
    usage = subprocess.check_output([program, "--help"], text=True)
    for name in re.findall(r"- ([a-z-]+):", usage):
        service = "zookeeper" if name.startswith("zk-") else "redis"
        found[name] = ["--driver", shlex.join([program, name]), "--service", service]
    return found


def command(subject: list[str], nemesis: str, seed: int) -> list[str]:
    flags = f"--nemesis {nemesis} --seed {seed} --duration {CAPS[nemesis]}s --stop-on-finding"
    return ["run", *subject, *flags.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "picklock-runs" / "bench")
    parser.add_argument("--aimed-jobs", type=int, default=3)
    parser.add_argument("--random-jobs", type=int, default=12)
    options = parser.parse_args()
    build()
    player, flawed = Player(options.out), subjects()

    def measure(nemesis: str, jobs: int) -> dict[str, list[float]]:
        plays = [(name, seed + 1) for seed in range(SEEDS[nemesis]) for name in flawed]
        commands = [command(flawed[name], nemesis, seed) for name, seed in plays]
        times: dict[str, list[float]] = {name: [] for name in flawed}
        for (name, _), result in zip(plays, player.play_all(commands, jobs), strict=True):
            # Many random runs share the machine, so their slow starts are not held against them.
            start = result["seconds"]["first_grant"] if nemesis == "random" else 0
            times[name].append(seconds_to_finding(result, CAPS[nemesis], start))
        return times

    aimed, random = measure("aimed", options.aimed_jobs), measure("random", options.random_jobs)
    for times in (aimed, random):
        times["all"] = [time for each in times.values() for time in each]

    def found(times: list[float], nemesis: str) -> str:
        return f"{sum(time < CAPS[nemesis] for time in times)}/{len(times)}"

    def row(name: str) -> list[str]:
        ours, theirs = geometric_mean(aimed[name]), geometric_mean(random[name])
        figures = [f"{time:.1f}" for time in (median(aimed[name]), max(aimed[name]), ours)]
        baseline = [found(random[name], "random"), f"{theirs:.1f}", f"{theirs / ours:.1f}x"]
        return [f"`{name}`", found(aimed[name], "aimed"), *figures, *baseline]

    heading = "Lock,Aimed found,Median s,Worst s,Geomean s,Random found,Geomean s,Ratio"
    print_table(heading.split(","), map(row, aimed))


if __name__ == "__main__":
    main()
