"""Unchanged programs with no OpenCL, under `trace` and `boost`."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .card import built
from .layer import figures
from .session import Rates, Record, Session, output

FRAME = 1920 * 1080
# `alone` is slow, so it takes fewer frames, and its times are scaled up.
FRAMES, FRAMES_ALONE = 100, 10
NUMPY = f"""
import ctypes, sys, time, numpy
library = ctypes.CDLL(sys.argv[1])
library.map_frame.restype = ctypes.POINTER(ctypes.c_uint8)
card = numpy.ctypeslib.as_array(library.map_frame(), ({FRAME},))
jobs = ("copy", sys.argv[2], card.copy), ("sum", sys.argv[3], card[:200000].sum)
for name, turns, work in jobs:
    start = time.perf_counter()
    for _ in range(int(turns)):
        work()
    print(name, time.perf_counter() - start)
"""


def under(session: Session, mode: str, *command: object) -> tuple[Rates, Record]:
    """What the program prints, and the report on it."""
    with tempfile.NamedTemporaryFile() as report:
        options = ["--format=json", f"--output={report.name}"]
        times = figures(output(session.program(), mode, *options, "--", *command))
        return times, json.loads(Path(report.name).read_text())


def charged(report: Record, function: str | None = None) -> float:
    sites = [it for it in report["sites"] if function in (None, it["function"])]
    return float(sum(it["wall_ns"] for it in sites)) / 1e9


def times_as_fast(session: Session, name: str, alone: float, ours: float, least: float) -> None:
    figure = f"{alone * 1e3:.1f} / {ours * 1e3:.1f} ms = {alone / ours:.2f}"
    session.verdict(name, figure, f"at least {least}", is_met=alone / ours >= least)


def trace(session: Session) -> None:
    """the time that trace charges to each function, against the program's own clock"""
    phases = ("whole", "rows", "to_file", "in_place", "elsewhere")
    with built("card_frames.c", "-g", "-lvulkan") as program:

        def shares() -> Rates:
            times, report = under(session, "trace", "env", "FRAMES=5", program, *phases)
            return {name: charged(report, name) / times[name] for name in phases}

        for name, share in session.in_turns(shares).items():
            least, most = (0, 0.02) if name == "elsewhere" else (0.9, 1.1)
            target = f"{least} to {most}"
            session.verdict(name, f"{share:.3f}", target, is_met=least <= share <= most)
    with built("card_frames.c", "-shared", "-fPIC", "-lvulkan") as library:

        def points() -> Rates:
            times, report = under(session, "trace", sys.executable, "-c", NUMPY, library, 10, 3)
            run = report["program"]["wall_ns"] / 1e11
            return {"seen": charged(report) / run, "true": sum(times.values()) / run}

        seen, true = session.in_turns(points).values()
        figure = f"{seen:.1f}% against {true:.1f}%"
        session.verdict("numpy", figure, "within 10", is_met=abs(seen - true) <= 10)


def boost(session: Session) -> None:
    """100 frames of 2 MB out of the card's memory, and writes to it, boosted"""
    targets = {"whole": 20, "rows": 10, "to_file": 8, "to_stream": 8}
    with built("card_frames.c", "-g", "-lvulkan") as program:

        def alone() -> Rates:
            times = figures(output("env", f"FRAMES={FRAMES_ALONE}", program, *targets))
            return {f"{name} alone": it * FRAMES / FRAMES_ALONE for name, it in times.items()}

        def boosted() -> Rates:
            times, report = under(session, "boost", program, *targets)
            return times | {"saved": report["saved_ns"] / 1e9}

        times = session.in_turns(alone, boosted)
        for name, least in targets.items():
            times_as_fast(session, name, times[f"{name} alone"], times[name], least)
        said, true = times["saved"], sum(times[f"{it} alone"] - times[it] for it in targets)
        figure, is_met = f"{said:.2f} / {true:.2f} s", abs(said / true - 1) <= 0.2
        session.verdict("saved_ns, against the true saving", figure, "within 20%", is_met=is_met)
        no_slower(session, [], program, ["write_frames", "write_4k", "write_512"])
    with built("card_frames.c", "-shared", "-fPIC", "-lvulkan") as library:
        script = [sys.executable, "-c", NUMPY, library]
        times = session.in_turns(
            lambda: {"alone": figures(output(*script, FRAMES_ALONE, 0))["copy"]},
            lambda: {"boosted": under(session, "boost", *script, FRAMES, 0)[0]["copy"]},
        )
        scaled = times["alone"] * FRAMES / FRAMES_ALONE
        times_as_fast(session, "numpy's copy", scaled, times["boosted"], 10)


def no_slower(session: Session, variables: list[str], program: Path, phases: list[str]) -> None:
    def run(name: str, *prefix: object) -> Rates:
        times = figures(output("env", *variables, *prefix, program, *phases))
        return {f"{phase} {name}": it for phase, it in times.items()}

    boosted = partial(run, "boosted", session.program(), "boost", "--")
    times = session.in_turns(partial(run, "alone"), boosted)
    for phase in phases:
        alone, ours = times[f"{phase} alone"], times[f"{phase} boosted"]
        if short := {"write_512": (512, 10), "ordinary_32": (32, 2)}.get(phase):
            more_ns = (ours - alone) * 1e9 / (1000 * FRAME / short[0])
            target = f"at most {short[1]}"
            session.verdict(phase, f"{more_ns:.1f} ns more", target, is_met=more_ns <= short[1])
        else:
            times_as_fast(session, phase, alone, ours, 0.95)


def cost(session: Session) -> None:
    """what boost costs on a cached mapping, on ordinary memory, and in whole programs"""
    with built("card_frames.c", "-lvulkan") as program, tempfile.TemporaryDirectory() as root:
        device = Path(root, "dev/video0")
        device.parent.mkdir()
        device.write_bytes(bytes(FRAME))
        phases = ["write_frames", "read_frames", "write_4k", "read_4k", "write_512", "ordinary_32"]
        no_slower(session, [f"SOCMEM_ROOT={root}", f"CARD_FILE={device}"], program, phases)

    def timed(name: str, *command: object) -> Callable[[], Rates]:
        def run() -> Rates:
            start = time.perf_counter()
            output(*command)
            return {name: time.perf_counter() - start}

        return run

    script = "import json; [json.loads(json.dumps(list(range(99999)))) for _ in range(100)]"
    programs: dict[str, list[object]] = {
        "gzip": ["sh", "-c", 'gzip <"$0" >/dev/null', session.program()],
        "python": [sys.executable, "-c", script],
    }
    for name, command in programs.items():
        modes = [timed(it, session.program(), it, "--", *command) for it in ("trace", "boost")]
        times = session.in_turns(timed("alone", *command), *modes)
        for mode, least in (("trace", 0.97), ("boost", 0.98)):
            times_as_fast(session, f"{name} under {mode}", times["alone"], times[mode], least)
