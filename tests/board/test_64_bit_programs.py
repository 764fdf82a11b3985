"""Programs with no OpenCL on the 64-bit virtual board, where an unaligned access can fault."""

import json
import re
import signal

import pytest
from program_checks import (
    USES,
    check_lines,
    check_second_mappings,
    install,
    output,
    place,
    place_of,
    report,
)
from support import HERE, verified
from virtual_board import ZynqMp

UNALIGNED = HERE / "programs/unaligned.c"
PROGRAMS = {
    "unaligned": (UNALIGNED, "-O3"),
    "random-accesses": (HERE / "programs/random-accesses.c", "-O1"),
    "uses": (USES, "-O2"),
}
STEPS = ["copy_out", "copy_in", "scroll", "fill", "crop", "compare", "inlined", "streams", "blur"]
DIED = 128 + signal.SIGBUS
# A service's way, which has no report and so starts sooner.
AS_SERVICE = "env $(cat /tmp/boost.env)"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with ZynqMp(tmp_path_factory.mktemp("programs")) as board:
        install(board, "aarch64", PROGRAMS)
        board.put("/tmp/unaligned.py", HERE / "programs/unaligned.py")
        board.sh("socmem boost --print-env >/tmp/boost.env")
        yield board


def test_each_use_dies_alone_and_gives_the_right_bytes_under_boost(board):
    for step in STEPS:
        output(board, f"unaligned frames {step}", DIED)
    steps = " ".join(STEPS)
    expected = output(board, f"unaligned heap {steps}")
    assert output(board, f"socmem boost -- unaligned frames {steps}") == expected
    assert output(board, f"{AS_SERVICE} unaligned frames {steps}") == expected


def test_numpy_gives_the_same_results_as_on_ordinary_memory(board):
    expected = output(board, "python3 /tmp/unaligned.py heap")
    assert output(board, f"{AS_SERVICE} python3 /tmp/unaligned.py frames") == expected


def test_random_loads_and_stores_give_the_same_registers_and_bytes(board):
    sites = report(board, "boost", "random-accesses 1 4000")["sites"]
    # An access of one byte at a time never faults, and others are aligned by chance.
    assert sum(it.get("mended", 0) for it in sites) > 2000


@pytest.mark.parametrize(
    "steps",
    [
        "handle show",
        "ignore show",
        "block show thread unblock show",
        "block_all show thread unblock show",
        "block exec",
        "block_all exec",
        "in_handlers show",
        "sent show",
        "racing",
        "edges",
    ],
)
def test_a_program_sees_its_own_handlers_and_masks_while_its_faults_are_mended(board, steps):
    expected = output(board, f"unaligned heap {steps}")
    assert output(board, f"{AS_SERVICE} unaligned frames {steps}") == expected


def test_a_mask_from_a_parent_that_is_not_boosted_is_taken_over(board):
    blocking = (
        "python3 -Sc 'import os, sys, _signal; _signal.pthread_sigmask(0, [7]); "
        "os.execvp(sys.argv[1], sys.argv[1:])'"
    )
    expected = output(board, f"{blocking} unaligned heap show")
    assert output(board, f"{blocking} {AS_SERVICE} unaligned frames show") == expected


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("registers", DIED),
        ("frames atomic", DIED),
        ("frames past_the_end", DIED),
        ("frames into_read_only", DIED),
        ("frames read_only", DIED),
        ("frames elsewhere", DIED),
        ("frames bus_error", DIED),
        ("frames ignore atomic", DIED),
        ("frames handle block catch_atomic", DIED),
        ("frames handle catch_atomic catch_atomic bus_error", 0),
    ],
)
def test_what_cannot_be_mended_goes_as_it_would_alone(board, arguments, status):
    expected = output(board, f"unaligned {arguments}", status)
    assert output(board, f"{AS_SERVICE} unaligned {arguments}", status) == expected


@pytest.mark.parametrize("step", ["copy_out", "blur"])
def test_trace_names_the_line_of_a_fatal_fault_and_advises_boost(board, step):
    finding = report(board, "trace", f"unaligned frames {step}", DIED)["findings"][0]
    assert finding["id"] == "alignment-fault"
    assert finding["summary"].replace(f"{HERE}/programs/", "").endswith(place(UNALIGNED, step))
    assert finding["remedy"].startswith(f"Run `socmem boost -- unaligned frames {step}`")


@pytest.mark.parametrize(
    ("verb", "arguments", "found", "advice"),
    [
        ("trace", "registers", "alignment-fault", "volatile pointer"),
        ("trace", "frames atomic", "alignment-fault", "Align the variable"),
        ("boost", "frames past_the_end", "alignment-fault", "past the end"),
        ("boost", "frames bus_error", "bus-error", "has something at that address"),
    ],
)
def test_a_report_says_what_to_do_where_boost_cannot_help(board, verb, arguments, found, advice):
    finding = report(board, verb, f"unaligned {arguments}", DIED)["findings"][0]
    assert finding["id"] == found
    assert advice in finding["remedy"]
    assert "socmem boost" not in finding["remedy"]


def test_boost_names_a_loop_whose_faults_took_long_and_no_single_fault(board):
    slow = report(board, "boost", "unaligned frames long_blur")
    site, finding = slow["sites"][0], slow["findings"][0]
    assert place_of(site) == place(UNALIGNED, "blur")
    # Eight frames, in vectors of 16 bytes.
    assert site["mended"] >= 8 * 20001 // 16
    assert (finding["id"], finding["severity"]) == ("alignment-fault", "warning")
    assert "blur" in finding["summary"]
    quick = report(board, "boost", "unaligned frames show")
    assert sum(it.get("mended", 0) for it in quick["sites"]) == 1
    assert "alignment-fault" not in [it["id"] for it in quick["findings"]]


def test_trace_names_the_lines_of_a_memcpy_and_of_a_loop(board):
    check_lines(board, "uses")


def test_boost_copies_through_faster_mappings_and_a_dma_engine_sees_the_same_bytes(board):
    check_second_mappings(board, is_64_bit=True)


def test_two_commands_give_a_uio_maps_rates_and_change_no_byte(board):
    script = "import hashlib, mmap, os; m = mmap.mmap(os.open('/dev/uio0', os.O_RDWR), 32 << 20, "
    checksum = f'python3 -c "{script} offset=4096); print(hashlib.md5(m[:]).hexdigest())"'
    before = output(board, checksum)
    advice = output(board, "socmem doctor", status=1)
    [command] = re.findall(r"^ +(socmem bench --memory /dev/uio.*)", advice, re.MULTILINE)
    results = [it for it in board.json(command)["results"] if it["memory"] == "/dev/uio0:1"]
    measured = {(it["case"], it["method"]) for it in results if it.get("bytes_per_s")}
    assert {("read", "libc"), ("read", "tuned")} <= measured
    assert output(board, checksum) == before


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/dev/uio0", 1, "own registers"),
        ("/dev/uio1", 1, "System RAM"),
        ("/dev/mem:0x20000000+1M", 1, "System RAM"),
        ("/dev/block-device", 2, "a block device"),
        ("/dev/zero", 2, "/dev/zero:0+1M"),
    ],
)
def test_a_path_that_is_refused_gets_a_line_that_works(board, path, status, cause):
    board.sh("[ -e /dev/block-device ] || mknod /dev/block-device b 1 0")
    said = board.sh(f"socmem bench --memory {path}", status=status).stderr
    assert cause in said
    board.sh(said.split("This works here: ")[1].strip() + " --size 4K")


def test_a_cached_u_dma_buf_needs_no_root(board):
    board.sh("chmod 666 /dev/udmabuf0")
    command = "socmem bench copy --memory /dev/udmabuf0:0+256K --scratch --size 16K --format json"
    record = json.loads(output(board, f"su guest -c '{command}'"))
    assert "cached" in {it["mapping"] for it in verified(record)}
