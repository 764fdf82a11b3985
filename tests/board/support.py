"""Runs the project's scripts as a user would."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
STRICT_C = ["-std=gnu99", "-Wall", "-Wextra", "-Werror"]
TOOL_PREFIXES = {"armv7": "arm-linux-gnueabihf-", "aarch64": "aarch64-linux-gnu-"}


def run(*command, status=0, env=None, stdin=b"", timeout=1800, **options):
    """Checks the exit status, unless that is None."""
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        check=False,
        **options,
    )
    done.stdout, done.stderr = (it.decode(errors="replace") for it in (done.stdout, done.stderr))
    assert status in (None, done.returncode), (
        f"{command} exited with {done.returncode}\n{done.stderr}\n{done.stdout[-6000:]}"
    )
    return done


@cache
def rig(script):
    """The folder that a script in rig/ fills."""
    return Path(run(HERE / "rig" / script).stdout.strip())


def images():
    return rig("build-images")


def kernel():
    return rig("build-kernel")


def kernel_release():
    return (kernel() / "tree/include/config/kernel.release").read_text().strip()


@cache
def packages(arch="armv7"):
    """The tarball and the .deb."""
    return [Path(line) for line in run(ROOT / "board/package/build", arch).stdout.splitlines()]


@cache
def native_socmem():
    run("cargo", "build", "--locked", "--profile", "quick", "--bin", "socmem", cwd=ROOT)
    return TARGET / "quick/socmem"


def compile_program(name, folder, compiler=ROOT / "cross/cc", options=(), arch="armv7"):
    source = HERE / "programs" / f"{name}.c"
    run(compiler, *STRICT_C, source, *options, "-o", folder / name, env={"SOCMEM_ARCH": arch})
    return folder / name


def compile_module(name, folder, arch="armv7"):
    """Builds a copy of the folder `name` for a virtual board's kernel."""
    source = shutil.copytree(HERE / name, folder / name)
    if arch == "armv7":
        for_board = ["-C", kernel() / "tree", "ARCH=arm"]
    else:
        common, headers = ((rig("build-64-bit") / it).resolve() for it in ("common", "headers"))
        for_board = ["-C", common, f"O={headers}", "ARCH=arm64", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    run("make", *for_board, f"CROSS_COMPILE={TOOL_PREFIXES[arch]}", f"M={source}", "modules")
    return next(source.glob("*.ko"))


def board_binary(arch):
    """The packages' socmem, unless SOCMEM_BINARY_armv7 or SOCMEM_BINARY_aarch64 names another."""
    named = os.environ.get(f"SOCMEM_BINARY_{arch}")
    return Path(named) if named else unpacked(packages(arch)[0]) / "usr/bin/socmem"


@cache
def unpacked(package):
    """The files that a package installs."""
    folder = TARGET / "unpacked" / package.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if package.suffix == ".deb":
        run("dpkg-deb", "--extract", package, folder)
    else:
        run("tar", "-xzf", package, "-C", folder, "--strip-components=2")
    return folder


def linked_to_socmem(arch="armv7"):
    """A C compiler's options for the packaged library."""
    return ["-I", ROOT / "include", "-L", unpacked(packages(arch)[0]) / "usr/lib", "-lsocmem"]


def example(page, kind):
    """The first code block of that kind in a page of the manual."""
    return (ROOT / page).read_text().split(f"```{kind}\n")[1].split("```")[0]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def verified(record):
    """The results that were measured, of a run in which none failed."""
    assert record["state"] == "done"
    assert [it for it in record["results"] if it["status"] == "failed"] == []
    return [it for it in record["results"] if it["status"] == "ok" and it.get("verified_by")]


def assert_main_job(record, memory):
    """`paths` raced memcpy, the tuned copy and zero-copy on that memory, and named a winner."""
    paths = [it for it in verified(record) if (it["suite"], it["memory"]) == ("paths", memory)]
    assert {"memcpy", "tuned", "zero-copy"} <= {it["method"] for it in paths}
    assert all(it["routine"] for it in paths if it["method"] == "tuned")
    assert "zero-copy" in [it["id"] for it in record["findings"]]


def with_fragment(tree, fragment, folder):
    """Compiles the device tree `tree` with the source `fragment` added."""
    source = run("dtc", "-q", "-I", "dtb", "-O", "dts", tree).stdout + fragment
    run("dtc", "-q", "-o", folder / tree.name, "-", stdin=source.encode())
    return folder / tree.name
