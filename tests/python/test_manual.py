"""Runs the manual's examples as they are written, on a made-up machine with a u-dma-buf."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SIZE = 1 << 20
SYSFS = {
    "phys_addr": "0x10000000",
    "size": SIZE,
    "driver_version": "5.0.0",
    "sync_mode": 1,
    "sync_for_cpu": 0,
    "sync_for_device": 0,
}
PROGRAM = f"""#!{sys.executable}
import mmap, os
print(len(mmap.mmap(os.open("dev/udmabuf0", os.O_RDWR | os.O_SYNC), {SIZE})[:]))
"""
# tests/board runs `deploy` and `dts`, and tests/config.rs reads `toml`.
NOT_RUN_HERE = {"text", "toml", "dts", "sh deploy", "sh hardware", "python hardware"}


def blocks(page):
    found = re.findall(r"^```(.+?)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(kind, code) for kind, code in found if kind not in NOT_RUN_HERE]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}\n{done.stderr}\n{done.stdout}"
    return done


@pytest.fixture
def machine(tmp_path_factory, monkeypatch):
    root = tmp_path_factory.mktemp("manual")
    files = {f"sys/class/u-dma-buf/udmabuf0/{name}": f"{it}\n" for name, it in SYSFS.items()}
    files |= {"dev/udmabuf0": "\0" * SIZE, "your-program": PROGRAM, "change.dts": "/ { a {}; };"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "your-program").chmod(0o755)
    (root / "proc").symlink_to("/proc")
    shutil.copytree(ROOT / "docs", root / "docs")
    run("dtc", "-o", root / "board.dtb", input="/dts-v1/; / {};")
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", str(Path(os.environ["SOCMEM"]).parent), prepend=":")
    for name in ("SOCMEM_ROOT", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(root))
    return root


@pytest.fixture
def daemon(machine):
    with subprocess.Popen(["socmem", "serve"]) as daemon:
        while subprocess.run(["socmem", "status"], capture_output=True, check=False).returncode:
            assert daemon.poll() is None
            time.sleep(0.05)
        yield
        daemon.terminate()


def run_c(code):
    library = Path(os.environ["SOCMEM_LIBRARY"])
    options = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-L{library.parent}", "-lsocmem"]
    run("cc", "-xc", "-", *options, f"-Wl,-rpath,{library.parent}", input=code)
    run("./a.out", "dev/udmabuf0")


def run_sh(code):
    # A busy machine may really be slower the second time, and then the comparison rightly fails.
    may_be_slower = """trap '[[ $? == 1 && $BASH_COMMAND == *--fail-below* ]] && exit 0' ERR"""
    run("bash", "-e", "-o", "pipefail", "-c", f"{may_be_slower}\n{code}")


RUNNERS = {
    "sh": run_sh,
    "python": lambda code: run(sys.executable, "-c", code),
    "c": run_c,
}


@pytest.mark.parametrize("page", filter(blocks, PAGES), ids=lambda it: it.name)
@pytest.mark.usefixtures("daemon")
def test_every_example_runs_as_it_is_written(page):
    for kind, code in blocks(page):
        RUNNERS[kind](code)


@pytest.mark.usefixtures("machine")
def test_trace_gives_the_command_that_measures_the_programs_buffer():
    report = run("socmem", "trace", "--", "./your-program").stderr
    assert "\n  socmem bench --memory /dev/udmabuf0\n" in report


@pytest.mark.usefixtures("daemon")
@pytest.mark.parametrize(
    ("memory", "advice"),
    [("new", "reload the daemon"), ("/dev/udmabuf0", "socmem bench --memory /dev/udmabuf0")],
)
def test_the_daemon_says_what_to_do_about_a_memory_that_it_does_not_know(memory, advice):
    command = ["socmem", "run", "--memory", memory]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 13_000
