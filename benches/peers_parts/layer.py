"""Unchanged programs under `socmem trace` and `socmem boost`, against themselves alone."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from .card import built
from .device import has_gpu
from .session import ROOT, Rates, Session, output

MOST_MORE_S = 2e-6


@cache
def transfers() -> Path:
    """TRANSFERS names one that is built already, for a machine with no compiler."""
    if named := os.environ.get("TRANSFERS"):
        return Path(named)
    program = ROOT / "target/transfers"
    program.parent.mkdir(exist_ok=True)
    output("cc", "-O2", Path(__file__).with_name("transfers.c"), "-lOpenCL", "-o", program)
    return program


def figures(text: str) -> Rates:
    return {name: float(value) for name, value in map(str.split, text.splitlines())}


def both_ways(
    session: Session, mode: str, *command: object, parse: Callable[[str], Rates] = figures
) -> dict[str, tuple[float, float]]:
    """Each figure under the layer, and alone."""

    def run(*prefix: object) -> Rates:
        found = parse(output(*prefix, *command))
        return {f"{name} {bool(prefix)}": value for name, value in found.items()}

    medians = session.in_turns(run, partial(run, session.program(), mode, "--"))
    names = dict.fromkeys(key.split()[0] for key in medians)
    return {name: (medians[f"{name} True"], medians[f"{name} False"]) for name in names}


def clpeak(session: Session) -> None:
    """clpeak --transfer-bandwidth, boosted"""

    def parse(text: str) -> Rates:
        found = re.findall(r"enqueue(Write|Read)Buffer +: ([\d.]+)", text)
        return {way.lower(): float(rate) * 1e9 for way, rate in found}

    rates = both_ways(session, "boost", session.clpeak, "--transfer-bandwidth", parse=parse)
    for way, on_gpu in (("write", 5), ("read", 3.5)):
        session.ratio(way, *rates[way], on_gpu if has_gpu() else 1.2)


def frames(session: Session) -> None:
    """300 frames (write, kernel, read) in each style, and three large transfers, boosted"""
    with built(str(ROOT / "tests/layer/frames.c"), "-lOpenCL") as program:
        for width, height, on_gpu in ((1920, 1080, 2), (1280, 720, 1.6)):
            for style in ("blocking", "queued", "rect", "image", "created"):
                boosted, alone = both_ways(session, "boost", program, style, 300, width, height)[
                    style
                ]
                figure = f"{alone * 1e3:.2f} / {boosted * 1e3:.2f} ms = {alone / boosted:.2f}"
                least = on_gpu if has_gpu() else 0.95
                is_met = alone / boosted >= least
                session.verdict(f"{style}, {height}p", figure, f"at least {least}", is_met=is_met)
    for mib in (8, 32, 256):
        boosted, alone = both_ways(session, "boost", transfers(), "three", mib << 20)["three"]
        figure, is_met = (
            f"{alone * 1e3:.1f} / {boosted * 1e3:.1f} ms",
            alone / boosted >= 0.95 or boosted - alone <= 5e-3,
        )
        session.verdict(f"three of {mib} MiB", figure, "0.95, or 5 ms more", is_met=is_met)


def ffmpeg(session: Session) -> None:
    """the time that ffmpeg spends in the transfers of 300 frames, traced and boosted"""
    source = "-init_hw_device opencl=d -filter_hw_device d -f lavfi -i color=red:1920x1080:30:d=10"
    filters = "format=rgba,hwupload,hwdownload,format=rgba"
    frames: set[str] = set()

    def run(mode: str) -> Rates:
        with tempfile.NamedTemporaryFile() as report:
            under = [session.program(), mode, "--format=json", f"--output={report.name}", "--"]
            frames.add(
                output(*under, "ffmpeg", *source.split(), "-vf", filters, "-f", "framecrc", "-")
            )
            calls = json.loads(Path(report.name).read_text())["calls"]
        return {mode: sum(it["wall_ns"] for it in calls if it["kind"] in ("write", "read", "wait"))}

    traced, boosted = session.in_turns(partial(run, "trace"), partial(run, "boost")).values()
    figure = f"{traced / 1e6:.0f} / {boosted / 1e6:.0f} ms = {traced / boosted:.2f}"
    is_met = len(frames) == 1 and traced / boosted >= (1.5 if has_gpu() else 0.95)
    session.verdict("hwupload and hwdownload", figure, "the same frames, and 1.5", is_met=is_met)


def sizes(session: Session) -> None:
    """blocking transfers from 64 B to four times the main size, boosted"""
    times = both_ways(session, "boost", transfers(), "sizes", 4 * session.size)
    for name, (boosted, alone) in times.items():
        figure = f"{alone * 1e6:.1f} / {boosted * 1e6:.1f} us = {alone / boosted:.2f}"
        is_met = alone / boosted >= 0.95 or boosted - alone <= MOST_MORE_S
        session.verdict(name, figure, "0.95, or 2 us more", is_met=is_met)


def overhead(session: Session) -> None:
    """what trace adds to a call, and to the memory after 10 million"""

    def run(name: str, mode: str, *prefix: object) -> Callable[[], Rates]:
        return lambda: {name: figures(output(*prefix, transfers(), mode, 50_000))["call"]}

    under_trace = run("traced", "calls", session.program(), "trace", "--")
    times = session.in_turns(under_trace, run("alone", "calls"), run("self-timed", "timed"))
    traced = times.pop("traced")
    for name, other in times.items():
        figure, is_met = f"{traced * 1e6:.2f} - {other * 1e6:.2f} us", traced - other <= MOST_MORE_S
        session.verdict(f"a call, against {name}", figure, "at most 2", is_met=is_met)
    prefixes: list[list[object]] = [[session.program(), "trace", "--"], []]
    traced, alone = (figures(output(*it, transfers(), "calls", 10**7))["peak"] for it in prefixes)
    figure = f"{traced / 2**20:.0f} - {alone / 2**20:.0f} MiB"
    session.verdict("peak memory", figure, "at most 64", is_met=traced - alone <= 64 << 20)
