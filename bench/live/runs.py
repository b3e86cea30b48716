"""Plays many runs of a release build, a few at once, for the tables in the docs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
RELEASE = Path(os.environ.get("PICKLOCK_RELEASE", TARGET / "release"))

Result = dict[str, Any]
Harness = subprocess.Popen[str]


def build() -> None:
    """Unless PICKLOCK_RELEASE names a folder that holds a build."""
    if "PICKLOCK_RELEASE" in os.environ:
        return
    command = ["cargo", "build", "--release", "--bin", "picklock", "--example", "defects"]
    subprocess.run(command, cwd=ROOT, check=True)


def picklock(*arguments: str, meanwhile: Callable[[Harness], None] | None = None) -> Result:
    command = [str(RELEASE / "picklock"), *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as harness:
        if meanwhile:
            meanwhile(harness)
        output, errors = harness.communicate()
    if not output:
        sys.exit(errors)
    result: Result = json.loads(output)
    return result


class Player:
    """Keeps each result in a file, so that a measurement can be stopped and taken up again.

    Only a run that did not pass keeps its folder.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.gate = threading.Lock()
        self.log = folder / "results.jsonl"
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.results: dict[str, Result] = dict(json.loads(line) for line in lines)

    def play(self, arguments: list[str], meddle: Callable[[Harness, Path], None] | None = None) -> Result:
        key = " ".join(arguments)
        if key not in self.results:
            # Servers start with a burst, so no two runs start together.
            with self.gate:
                time.sleep(1.5)
            out = Path(tempfile.mkdtemp(dir=self.folder))
            meanwhile = (lambda harness: meddle(harness, out)) if meddle else None
            result = picklock(*arguments, "--out", str(out), meanwhile=meanwhile)
            print(f"{result['verdict']:12} {key} --out {out}", file=sys.stderr)
            if result["verdict"] == "pass":
                shutil.rmtree(out)
            self.results[key] = result
            with self.log.open("a") as log:
                log.write(json.dumps([key, result]) + "\n")
        return self.results[key]

    def play_all(self, commands: Iterable[list[str]], jobs: int) -> list[Result]:
        with ThreadPoolExecutor(jobs) as pool:
            return list(pool.map(self.play, commands))


def seconds_to_finding(result: Result, cap: float, start: float = 0) -> float:
    seconds = result.get("seconds", {}).get("first_finding")
    return cap if seconds is None else min(float(seconds) - start, cap)


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    for row in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(row)} |")
    print()
