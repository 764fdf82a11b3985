"""The 64-bit virtual board: a Zynq MPSoC with Device memory that faults, UIO and a DMA engine."""

import json
import re

import pytest
from daemon_checks import CONFIG, installed_files
from ring_checks import CPU_SIDES, check_ring
from support import (
    HERE,
    ROOT,
    assert_main_job,
    compile_program,
    example,
    linked_to_socmem,
    packages,
    verified,
)
from virtual_board import ZynqMp, region

ARCH = "aarch64"
# As rig/zcu102.dts has them. The region in the UIO map starts 1 MiB into it.
ADDRESSES = {"low": 0x6000_0000, "high": 0x8_4000_0000, "frames": 0x8_5010_0000}
FREE_RANGE = ADDRESSES["high"] + (8 << 20)


def uio(name, *lines, device=0):
    return "\n".join([f'[[region]]\nname = "{name}"\npath = "/dev/uio{device}"', *lines, ""])


REGIONS = (
    region(ADDRESSES["low"], "2 MiB", "low")
    + region(ADDRESSES["high"], "2 MiB", "high")
    + uio("frames", "map = 1", "address = 0x100000", 'size = "2 MiB"', "scratch = true")
    + uio("engine", "map = 0")
)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with ZynqMp(tmp_path_factory.mktemp("zynqmp")) as board:
        for page in ("README.md", "docs/board.md"):
            script = example(page, "sh deploy")
            assert "socmem run" in board.desk("bash", "-ec", script, cwd=ROOT).stdout
        board.sh(f"cat >>{CONFIG}; /etc/init.d/socmem restart", stdin=REGIONS.encode())
        yield board


def by_id(report):
    return {it["id"]: it for it in report["findings"]}


def test_doctor_knows_the_chip_and_says_nothing_of_alteras(board):
    report = board.json("socmem doctor", status=1)
    layout = by_id(report)["memory-layout"]
    assert "one DDR of 4 GiB" in layout["summary"]
    for fact in ("Zynq UltraScale+ MPSoC", "0x400000000..0x600000000  hpm", "HPC0", "/dev/uio0"):
        assert fact in layout["evidence"]
    # This board's tree has a UIO map in Linux's RAM, which no region names.
    [problem] = [it for it in report["findings"] if it["severity"] != "info"]
    assert problem["id"] == "range-in-system-ram"
    assert "0x20000000" in json.dumps(problem)
    assert not re.search("altera|aocl|acl0|cyclone|hps2fpga", json.dumps(report), re.IGNORECASE)


def test_the_region_that_doctor_offers_works(board):
    board.put("/tmp/offered.toml", "")
    report = board.json("socmem doctor --config /tmp/offered.toml", status=1)
    remedy = by_id(report)["memory-layout"]["remedy"]
    board.put("/tmp/offered.toml", "\n".join(re.findall(r"^  (?!socmem).*", remedy, re.MULTILINE)))
    names = "--memory ddr-share --config /tmp/offered.toml"
    record = board.json(f"socmem bench copy --read-only --size 64K {names}")
    found = {it["name"]: it["physical_address"] for it in record["memories"]}
    assert found == {"heap": None, "ddr-share": ADDRESSES["low"]}


def test_the_main_job_runs_on_each_region_and_leaves_the_registers_alone(board):
    record = board.json("socmem run paths copy latency --size 64K --time 20s")
    for name in ADDRESSES:
        assert_main_job(record, name)
    assert {it["status"] for it in record["results"] if it["memory"] == "engine"} == {"skipped"}
    assert (record["host"]["soc"], record["host"]["emulated"]) == ("zynqmp", True)
    assert "socmem_copy_to" in by_id(record)["memcpy-faults"]["remedy"]
    assert not re.search("altera|aocl|acl0|cyclone", json.dumps(record), re.IGNORECASE)


def test_only_memcpy_is_skipped_at_a_size_where_it_would_fault(board):
    record = board.json("socmem bench paths copy --memory high --size 4100 --time 10s")
    skipped = [it for it in record["results"] if it["status"] == "skipped"]
    assert {it["method"] for it in skipped} == {"libc", "memcpy"}
    assert all("SIGBUS" in it["reason"] for it in skipped)
    assert {"tuned", "vector", "zero-copy"} <= {it["method"] for it in verified(record)}
    assert "memcpy-faults" in by_id(record)
    assert "the fastest safe way is the tuned copy" in by_id(record)["zero-copy"]["summary"]


@pytest.mark.parametrize("name", ["high", "frames"])
def test_no_routine_faults_on_device_memory_where_memcpy_does(board, tmp_path, name):
    options = ["-O2", *linked_to_socmem(ARCH)]
    program = compile_program("device-memory", tmp_path, options=options, arch=ARCH)
    board.put("/tmp/device-memory", program)
    routines, memcpy = board.sh(f"/tmp/device-memory {name}").stdout.splitlines()
    assert {"ldp-64", "ldnp-64-pld256", "ldp-128-bounce", "u8"} < set(routines.split())
    assert memcpy == "SIGBUS"


@pytest.mark.parametrize("ends", ["low high", "high frames", "frames low"])
def test_a_dma_engine_finds_the_bytes_at_each_physical_address(board, ends):
    board.put("/tmp/dma.py", HERE / "programs/dma.py")
    said = board.sh(f"python3 /tmp/dma.py {ends}").stdout
    assert said.split() == [hex(ADDRESSES[name]) for name in ends.split()]


@pytest.mark.parametrize("cpu", CPU_SIDES)
def test_the_ring_gets_every_frame_whole(board, tmp_path, cpu):
    check_ring(board, cpu, FREE_RANGE, tmp_path, ARCH)


def test_a_uio_map_needs_no_root(board):
    command = "su guest -c 'socmem bench copy --memory frames --size 64K --time 20s --format json'"
    assert "let your group read and write" in board.sh(command, status=1).stderr
    board.sh("chgrp guest /dev/uio0; chmod 660 /dev/uio0")
    assert verified(json.loads(board.sh(command).stdout))


def test_another_drivers_device_is_measured_only_if_the_user_says_that_it_is_memory(board):
    other = '[[region]]\nname = "other"\npath = "/dev/zero"\nsize = "1M"\nscratch = true\n'
    command = "socmem bench paths --config /tmp/other.toml --memory other --size 64K --time 20s"
    board.put("/tmp/other.toml", other)
    assert 'set kind = "mmap"' in board.sh(command, status=1).stderr
    board.put("/tmp/other.toml", other + 'kind = "mmap"')
    assert {it["mapping"] for it in verified(board.json(command))} == {"sync", "plain"}


def test_the_layer_sees_a_programs_uio_mapping(board):
    script = "import mmap, os; m = mmap.mmap(os.open('/dev/uio0', os.O_RDWR), 1 << 22, offset=4096)"
    untouched = board.sh(f'socmem trace -- python3 -c "{script}"').stderr
    assert "/dev/uio0" in untouched
    assert "is not cached" not in untouched
    said = board.sh(f'socmem trace -- python3 -c "{script}; all(m[:] for _ in range(50))"').stderr
    assert "/dev/uio0 is not cached" in said
    assert "\n  socmem bench --memory /dev/uio0:1\n" in said


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (
            uio("bad", "map = 2"),
            'no map 2; choose from /dev/uio0 ("dma@fd500000") with map = 0 ("registers"',
        ),
        (uio("bad", device=7), 'no UIO device "/dev/uio7"; choose from /dev/uio0'),
        (uio("bad", "scratch = true"), "own registers"),
        (uio("bad", "scratch = true", device=1), "overlaps System RAM"),
        (region(0x8_0000_0000, name="bad"), "overlaps System RAM"),
        (region(0xFF5E_0000, name="bad") + 'bridge = "hpm"', "hpm: 0x80000000..0xc0000000"),
        (region(0xA000_0000, name="bad") + 'bridge = "hps2fpga"', 'set bridge = "hpm"'),
        (region(0xA000_0000, name="bad") + 'bridge = "hpm"', "whether the FPGA is configured"),
        (
            region(0x2000_0000, name="bad").replace("/dev/mem", "/dev/other") + 'kind = "mmap"',
            "the key kind is only for",
        ),
    ],
)
def test_refuses_a_region_with_the_cause(board, config, cause):
    board.put("/tmp/bad.toml", config)
    board.sh("rm -f /dev/other; mknod /dev/other c 1 1")
    done = board.sh("socmem bench copy --config /tmp/bad.toml --memory bad", status=1)
    assert cause in done.stderr


def test_a_package_for_armv7_changes_nothing(board):
    before = installed_files(board)
    refusal = board.deploy("--package", packages()[0], status=2).stderr
    assert "is for armv7, and root@board is aarch64" in refusal
    board.put("/tmp/armv7.tar.gz", packages()[0])
    by_hand = board.sh("cd /tmp; tar xzf armv7.tar.gz; socmem-*-armv7/install", status=1)
    assert "is for armv7, and this system is aarch64" in by_hand.stderr
    assert installed_files(board) == before
