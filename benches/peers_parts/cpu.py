"""Copies by the CPU, against libc and likwid-bench."""

import os
import platform
import re
import statistics
from functools import partial

from .session import CannotRunError, Rates, Session, best_rate, output

LIKWID_PASSES = 10
READ_ALONE = "load_avx"


def memfd(session: Session) -> None:
    """`tuned` against `libc` into memfd, by `socmem bench`, one thread each"""

    def run() -> Rates:
        record = session.bench("copy", "memfd", session.size)
        return {m: best_rate(record, 1, case="write", method=m) for m in ("tuned", "libc")}

    rates = session.in_turns(run)
    session.ratio(f"write {session.size >> 20} MiB", rates["tuned"], rates["libc"], 1.4)


def against_memcpy(session: Session, row: dict[str, str], least: float) -> None:
    what = f"{row['call']} {row['bytes']} B {row['alignment']}"
    size, ours, theirs = int(row["bytes"]), float(row["ns"]), float(row["memcpy_ns"])
    fenced = float(row["fenced_ns"])
    if size < 4096:
        figure = f"{ours:.1f} - {fenced:.1f} = {ours - fenced:+.1f} ns"
        session.verdict(what, figure, "at most 10, barriers aside", is_met=ours - fenced <= 10)
        return
    session.ratio(what, size / ours * 1e9, size / theirs * 1e9, least)
    if theirs / ours < least <= 1 and row["call"].startswith("socmem"):
        session.ratio(
            "  against memcpy with the same barriers", size / ours * 1e9, size / fenced * 1e9
        )


def streaming_threshold() -> str:
    try:
        tunables = output("/lib64/ld-linux-x86-64.so.2", "--list-tunables")
    except CannotRunError:
        tunables = ""
    found = re.search(r"x86_non_temporal_threshold: (0x\w+)", tunables)
    return f"{int(found[1], 16) / 2**20:.1f} MiB" if found else "an unknown size"


def large(session: Session) -> None:
    """the library against memcpy, at the main size and at four times that"""
    print(f"  {' '.join(platform.libc_ver())} starts streaming at {streaming_threshold()}")
    for size, least in ((session.size, 1.5), (4 * session.size, 0.95)):
        for row in session.library("--turns", session.turns, "--aligned-only", size):
            against_memcpy(session, row, least)


def sizes(session: Session) -> None:
    """the library against memcpy, at every power of four, aligned or not"""
    powers = [4**power for power in range(32) if 4**power <= 4 * session.size]
    for row in session.library("--turns", session.turns, *powers):
        against_memcpy(session, row, 0.95)


def likwid_rate(kernel: str, size: int, threads: int) -> Rates:
    group = f"N:{2 * size}B:{threads}"
    said = output("likwid-bench", "-t", kernel, "-w", group, "-i", LIKWID_PASSES)
    found = re.search(r"MByte/s:\s+([\d.]+)", said)
    if not found:
        raise CannotRunError(f"likwid-bench gave no rate for {kernel}")
    # It counts each byte of a copy twice: read, and written.
    return {kernel: float(found[1]) * 1e6 / (1 if kernel == READ_ALONE else 2)}


def likwid_leaders(size: int, threads: int) -> list[str]:
    """The three copy kernels that do best in one heat."""
    rates: Rates = {}
    for kernel in re.findall(r"^(copy\w*) - ", output("likwid-bench", "-a"), re.MULTILINE):
        try:
            rates |= likwid_rate(kernel, size, threads)
        except CannotRunError:
            print(f"  {kernel} does not run on this CPU")
    if not rates:
        raise CannotRunError("none of likwid-bench's copy kernels ran")
    return sorted(rates, key=rates.__getitem__)[-3:]


def library_rate(session: Session, threads: int) -> Rates:
    """The mean of as many passes as likwid-bench takes."""
    options = f"--turns 1 --passes {LIKWID_PASSES} --threads {threads} --aligned-only".split()
    (row,) = session.library(*options, "--call", "Buffer::write", session.size)
    times = {"tuned": row["ns"], "memcpy": row["memcpy_ns"]}
    return {name: session.size / float(ns) * 1e9 for name, ns in times.items()}


def likwid(session: Session) -> None:
    """`Buffer::write` against the best copy of likwid-bench, on the same pinned threads"""
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        kernels = likwid_leaders(session.size, threads)
        peers = [partial(likwid_rate, kernel, session.size, threads) for kernel in kernels]
        rates = session.in_turns(partial(library_rate, session, threads), *peers)
        best = max(kernels, key=rates.__getitem__)
        session.ratio(f"{threads} thread(s), against {best}", rates["tuned"], rates[best], 1.0)


def limit(session: Session) -> None:
    """the most that any copy on one thread could gain over memcpy, since it must read its source"""
    reading = partial(likwid_rate, READ_ALONE, session.size, 1)
    rates = session.in_turns(reading, partial(library_rate, session, 1))
    session.ratio(f"reading alone, by {READ_ALONE}", rates[READ_ALONE], rates["memcpy"])


def tuner(session: Session) -> None:
    """the time that `Buffer::tune` takes on the stand-in runtime's 30 MB/s mapping"""
    runs = (session.library("--tune-slow-mapping")[0] for _ in range(session.turns))
    seconds = statistics.median(float(run["seconds"]) for run in runs)
    session.verdict("tune", f"{seconds:.2f} s", "under 2", is_met=seconds < 2)
