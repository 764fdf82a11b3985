"""Copies on real uncached memory: a graphics card's own, mapped through PCIe."""

import json
import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .library import built_library
from .session import ROOT, Session, best_rate, output

KIB, MIB = 1 << 10, 1 << 20
SIZES = (256, KIB, 2 * KIB, 16 * KIB, 64 * KIB, MIB, 16 * MIB)
CALLS = ("pointer", "cached", "write-combined", "strongly-ordered")
Times = dict[tuple[int, str], float]


@contextmanager
def built(source: str, *options: object) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        product, includes = Path(folder, "built"), ["-I", ROOT / "include"]
        output("cc", "-O2", *includes, Path(__file__).parent / source, *options, "-o", product)
        yield product


@contextmanager
def card_copies(session: Session) -> Iterator[Path]:
    library = built_library(session)
    linking = [library, f"-Wl,-rpath,{library.parent}", "-lavutil", "-lvulkan", "-lm"]
    with built("card_copies.c", *linking) as program:
        yield program


def medians(lines: str) -> Times:
    seen = defaultdict(list)
    for size, call, ns in map(str.split, lines.splitlines()):
        seen[int(size), call].append(float(ns))
    return {key: statistics.median(times) for key, times in seen.items()}


def judge(session: Session, times: Times, key: tuple[int, str], peer: str, least: float) -> None:
    size, call = key
    ours, theirs = (size / times[size, it] * 1e9 for it in (call, peer))
    session.ratio(f"{size} B, {call}, against {peer}", ours, theirs, least)


def reads(session: Session) -> None:
    """socmem_copy_from and socmem_read of each type, against memcpy and FFmpeg's copy"""
    with card_copies(session) as program:
        for shift, least_size in ((0, KIB), (3, 64 * KIB)):
            print(f"  {shift} bytes past a cache line")
            times = medians(output(program, session.turns, "read", shift, 1, *SIZES))
            for key in ((size, call) for size in SIZES for call in CALLS):
                least = 12 if key[0] >= least_size else 0 if shift else 3
                judge(session, times, key, "memcpy", least)
                if not shift and key[1] == "pointer":
                    judge(session, times, key, "ffmpeg", 1 if key[0] >= least_size else 0)

        print("  the first call of a process")
        runs = (output(program, 0, "read", 0, 1, 8 * MIB) for _ in range(session.turns))
        judge(session, medians("".join(runs)), (8 * MIB, "pointer"), "memcpy", 8)

        print("  on all cores")
        cores = len(os.sched_getaffinity(0))
        times = medians(output(program, session.turns, "read", 0, cores, 2 * MIB, 16 * MIB))
        for size, call in ((size, call) for size in (2 * MIB, 16 * MIB) for call in CALLS[1:]):
            judge(session, times, (size, call), "memcpy", 90 if size == 16 * MIB else 0)


def writes(session: Session) -> None:
    """socmem_copy_to and socmem_write of each type, against memcpy and a fence"""
    sizes = (256, 4 * KIB, 64 * KIB, MIB, 16 * MIB)
    with card_copies(session) as program:
        for shift in (0, 3):
            print(f"  {shift} bytes past a cache line")
            times = medians(output(program, session.turns, "write", shift, 1, *sizes))
            for key in ((size, call) for size in sizes for call in CALLS):
                judge(session, times, key, "memcpy", 0.95 if key[0] >= 4 * KIB else 0)


def bench(session: Session) -> None:
    """`socmem bench paths copy` on that memory, as a file and as another driver's device"""
    with built("card_file.c", "-shared", "-fPIC", "-lvulkan") as preload:
        stand_in, config = preload.with_name("card"), preload.with_name("card.toml")
        stand_in.write_bytes(bytes(4 * MIB))
        region = "[[region]]\nname = 'card'\npath = 'card'\nsize = '4M'\nscratch = true\n"
        for what, more in (("a file", ""), ("kind = 'mmap'", "kind = 'mmap'\n")):
            config.write_text(f"{region}mappings = ['sync']\n{more}")
            on_card = ["env", f"LD_PRELOAD={preload}", f"CARD_FILE={stand_in}", session.program()]
            options = f"--config={config} --memory=card --format=json".split()
            record = json.loads(output(*on_card, "bench", "paths", "copy", *options))
            reads = [
                it for it in record["results"] if it["suite"] == "copy" and it["status"] == "ok"
            ]
            largest = max(it["bytes"] for it in reads if it["method"] == "libc")
            record["results"] = [it for it in reads if it["bytes"] == largest]
            ours, theirs = (
                best_rate(record, 1, case="read", method=method) for method in ("tuned", "libc")
            )
            session.ratio(f"tuned reads of {what}, {largest} B", ours, theirs, 12)
            opening = next(it["summary"] for it in record["findings"] if it["id"] == "zero-copy")
            print(f"    {opening}")
            is_named = "tuned copy" in opening.split("(")[0]
            session.verdict("the report's first line", "", "names that way", is_met=is_named)
