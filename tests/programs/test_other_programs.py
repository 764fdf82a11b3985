"""Programs that we did not write give the same results alone, traced and boosted.

The stage `programs` runs a quick part. `all-programs` sets SOCMEM_ALL_PROGRAMS, for the rest.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOCMEM = os.environ["SOCMEM"]
PYOPENCL_TESTS = Path(os.environ["PYOPENCL_TESTS"])
IS_ALL = "SOCMEM_ALL_PROGRAMS" in os.environ
WAYS = {"trace": {}, "boost": {}, "boost every size": {"SOCMEM_BOOST_FROM": "1"}}


def run(command, folder, way=None):
    """The exit status, the output, and the calls that socmem saw."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    prefix = [SOCMEM, way.split()[0], "--output", report, "--"] if way else []
    env = {**os.environ, **WAYS.get(way, {}), "PYOPENCL_TEST": "portable"}
    done = subprocess.run(
        [*prefix, *command], capture_output=True, cwd=folder, env=env, timeout=1800
    )
    calls = json.loads(report.read_text())["calls"] if report.exists() else []
    return done.returncode, done.stdout.decode(errors="replace"), calls


def compare(commands, folder, results=str):
    """Returns the results alone, and the calls that were boosted with every size allowed."""
    alone = [(status, results(text)) for status, text, _ in (run(it, folder) for it in commands)]
    for way in WAYS:
        runs = [run(command, folder, way) for command in commands]
        assert [(status, results(text)) for status, text, _ in runs] == alone, way
        seen, boosted = (
            sum(it[field] for *_, calls in runs for it in calls) for field in ("count", "boosted")
        )
        print(f"{way}: {seen} calls, {boosted} boosted")
        assert seen > 0
    return alone, boosted


def test_ffmpegs_filters_give_the_same_frames(tmp_path, monkeypatch):
    filters = ["avgblur", *(["unsharp", "sobel", "transpose", "prewitt"] if IS_ALL else [])]
    source = "-init_hw_device opencl=d -filter_hw_device d -f lavfi -i testsrc=1920x1080:10:d=0.3"
    chains = (re.sub(r"^\w+", r"format=rgba,hwupload,\g<0>_opencl", it) for it in filters)
    commands = [
        f"ffmpeg {source} -vf {it},hwdownload,format=rgba -f framemd5 -".split() for it in chains
    ]
    # It passes for a card, since only behind a link is there anything to gain on an image.
    source = Path(__file__).parents[1] / "capi/as_card.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "card.so"], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "card.so"))
    alone, boosted = compare(commands, tmp_path)
    assert boosted == 6 * len(commands)
    *_, calls = run(commands[0], tmp_path, "trace")
    moved = {it["name"]: it["bytes"] for it in calls if it["kind"] in ("write", "read")}
    assert moved["clEnqueueWriteImage"] == moved["clEnqueueReadImage"] == 3 * 1920 * 1080 * 4
    assert all(status == 0 and text.count("\n0,") == 3 for status, text in alone)


def test_pyopencls_tests_pass_alike(tmp_path):
    names = ["enqueue_copy", "wrapper", *(["clmath", "arrays_in_structs"] if IS_ALL else [])]
    files = [PYOPENCL_TESTS / f"test_{name}.py" for name in names]
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-v", *files]
    command += [] if IS_ALL else ["-k", "copy or sub_buffers"]
    [(_, verdicts)], boosted = compare(
        [command],
        tmp_path,
        lambda text: re.findall(r"::(\w+).* (PASSED|FAILED|ERROR|SKIPPED|X\w+)", text),
    )
    passed = [it for it in verdicts if it[1] == "PASSED"]
    print(f"{len(passed)} of {len(verdicts)} pass")
    assert passed
    assert boosted > 0


@pytest.mark.skipif(not IS_ALL, reason="piglit takes 2 GB, so only `all-programs` installs it")
def test_piglits_tests_pass_alike(tmp_path):
    folder = next(Path("/usr/lib").glob("*/piglit/bin"))
    programs = sorted([*folder.glob("cl-api-*"), *folder.glob("cl-custom-*")])
    alone, boosted = compare(
        [[it] for it in programs], tmp_path, lambda text: re.findall("PIGLIT: .*", text)
    )
    print(f"{[status for status, _ in alone].count(0)} of {len(alone)} pass")
    assert boosted > 0
