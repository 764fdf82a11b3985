"""kernels/build-aocx, against a stand-in for Altera's compiler."""

import os
import re
import shutil

import pytest
from support import HERE, ROOT, run

BOARD = ["--board", "c5soc_sharedonly"]


@pytest.fixture
def build(tmp_path):
    def build(*arguments, version="16.0", status=0, **variables):
        path = f"{HERE}/programs:{os.environ['PATH']}"
        env = {"PATH": path, "AOC_VERSION": version, "CARGO_TARGET_DIR": tmp_path, **variables}
        return run(ROOT / "kernels/build-aocx", *arguments, env=env, status=status)

    return build


@pytest.fixture
def output(tmp_path):
    return tmp_path / "aocx/c5soc_sharedonly"


def variants(image, kernel):
    return sorted({int(it) for it in re.findall(rf"socmem_{kernel}_(\d+)", image.read_text())})


def listed(numbers):
    return ", ".join(map(str, numbers))


def test_the_default_is_one_image_for_the_board_named(build, output):
    assert build(*BOARD).stdout.split() == [f"{output}/socmem.aocx"]
    assert (output / "socmem.aocx").read_text().startswith("for c5soc_sharedonly\n")


@pytest.mark.parametrize("large", [[], ["--wide", "--full-unroll"]])
def test_says_which_kernels_go_in_and_adds_large_ones_only_on_request(build, output, large):
    said = build(*BOARD, *large, "all").stderr
    copies, divides = (variants(output / "socmem.aocx", it) for it in ("copy", "divide"))
    unrolls = [1, 8, 16] + [499] * bool(large)
    images = {it.stem: variants(it, "local") for it in output.glob("local*.aocx")}
    assert images == {f"local-{it}": [it] for it in unrolls}
    widths = variants(output / "channels.aocx", "reader")
    assert f"copy at widths {listed(copies)}; divide at {listed(divides)};" in said
    assert all(f"unroll {it}\n" in said for it in unrolls)
    assert f"widths {listed(widths)}, with depths" in said
    assert [64 in copies, 512 in widths] == [bool(large)] * 2
    assert "socmem_stage" in (output / "overlap.aocx").read_text()


@pytest.mark.parametrize(
    ("version", "spelling"),
    [
        ("14.0", "altera"),
        ("16.1", "altera"),
        ("17.0", "intel"),
        ("17.1", "intel"),
        ("19.1", "intel"),
    ],
)
def test_speaks_the_dialect_of_each_version(build, output, version, spelling):
    build(*BOARD, "channels", version=version)
    calls = re.findall(r"_channel_([a-z]+)", (output / "channels.aocx").read_text())
    assert set(calls) == {spelling}


def test_loads_that_repeat_are_volatile_so_that_aoc_adds_no_cache(build, output):
    build(*BOARD, "channels", "local-8")
    inputs = re.findall(r"__global ([^,(]*) in\b", (output / "channels.aocx").read_text())
    assert len(inputs) == 8
    assert all("volatile" in it for it in inputs)
    source = (output / "local-8.aocx").read_text()
    assert re.search(r"socmem_global_8\([^)]*volatile[^,)]*coefficients\)", source)


def test_a_copy_of_its_folder_works_without_a_checkout(tmp_path):
    shutil.copytree(ROOT / "kernels", tmp_path / "share/kernels")
    env = {"PATH": f"{HERE}/programs:{os.environ['PATH']}", "AOC_VERSION": "18.1"}
    said = run("env", "-C", tmp_path, "share/kernels/build-aocx", *BOARD, env=env)
    assert said.stdout.split() == [f"{tmp_path}/aocx/c5soc_sharedonly/socmem.aocx"]
    assert "board/deploy" not in said.stderr


def test_a_failed_build_keeps_the_earlier_image(build, output):
    build(*BOARD)
    before = (output / "socmem.aocx").read_bytes()
    assert "Without --wide" in build(*BOARD, "--wide", AOC_FAILS="1", status=1).stderr
    assert (output / "socmem.aocx").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name the board"),
        (["--board"], "name the board"),
        (["--board", "c5"], "knows no board 'c5'"),
        ([*BOARD, "copy"], "unknown image or option copy"),
    ],
)
def test_bad_arguments_build_nothing(build, tmp_path, arguments, cause):
    assert cause in build(*arguments, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_missing_compiler_gets_the_cure(build):
    assert "init_opencl.sh" in build(*BOARD, PATH="/usr/bin:/bin", status=1).stderr
