"""What the sections share: the programs, the turns and the verdicts."""

import json
import math
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

Record = dict[str, Any]
Rates = dict[str, float]


class CannotRunError(Exception):
    """A program is missing, or gave no figure."""


def output(*command: object) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False)
    except OSError as error:
        raise CannotRunError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        said = (done.stderr.strip() or done.stdout.strip())[-800:]
        raise CannotRunError(f"{' '.join(words)} exited with {done.returncode}: {said}")
    return done.stdout


def build(*target: str) -> Path:
    manifest = f"--manifest-path={ROOT / 'Cargo.toml'}"
    lines = output("cargo", "build", "--release", manifest, "--message-format=json", *target)
    built = (
        message for message in map(json.loads, lines.splitlines()) if message.get("executable")
    )
    return next(Path(each["executable"]) for each in built if each["target"]["name"] == target[-1])


def best_rate(record: Record, threads: int | None = None, **key: str) -> float:
    """The highest rate among the results with those fields."""
    results = [
        result
        for result in record["results"]
        if key.items() <= result.items() and threads in (None, result["params"].get("threads"))
    ]
    rates: list[float] = [result["bytes_per_s"] for result in results if result["status"] == "ok"]
    if not rates:
        reason = results[0]["reason"] if results else "the run has no such case"
        raise CannotRunError(f"no rate for {' '.join(key.values())}: {reason}")
    return max(rates)


@dataclass
class Session:
    turns: int
    size: int
    socmem: Path | None
    copy_bench: Path | None
    clpeak: str
    missed: bool = False

    def program(self) -> Path:
        self.socmem = self.socmem or build("--lib", "--bin", "socmem")
        return self.socmem.resolve()

    def bench(self, suite: str, memory: str, size: int, time_s: int = 20) -> Record:
        options = f"--memory={memory} --size={size} --time={time_s}s --format=json".split()
        record: Record = json.loads(output(self.program(), "bench", suite, *options))
        return record

    def library(self, *options: object) -> list[dict[str, str]]:
        """The rows that benches/copy.rs prints."""
        self.copy_bench = self.copy_bench or build("--bench", "copy")
        heading, *rows = map(str.split, output(self.copy_bench.resolve(), *options).splitlines())
        return [dict(zip(heading, row, strict=True)) for row in rows]

    def in_turns(self, *runners: Callable[[], Rates]) -> Rates:
        """Each runner goes once a turn, so that drift hits all alike."""
        seen = defaultdict(list)
        for _ in range(self.turns):
            for runner in runners:
                for name, rate in runner().items():
                    seen[name].append(rate)
        return {name: statistics.median(rates) for name, rates in seen.items()}

    def verdict(self, what: str, figure: str, target: str, *, is_met: bool) -> None:
        self.missed |= not is_met
        judged = f"{target}: {'met' if is_met else 'MISSED'}" if target else ""
        print(f"  {what:44} {figure:>28}  {judged}", flush=True)

    def ratio(
        self, what: str, ours: float, theirs: float, least: float = 0, most: float = math.inf
    ) -> None:
        figure = f"{ours / 1e9:.3g} / {theirs / 1e9:.3g} GB/s = {ours / theirs:.2f}"
        target = f"{least} to {most}" if most < math.inf else f"at least {least}" if least else ""
        self.verdict(what, figure, target, is_met=least <= ours / theirs <= most)
