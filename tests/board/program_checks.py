"""`trace` and `boost` on programs with no OpenCL, with only the binary on either board."""

import json
from pathlib import Path

from page_tables import CACHED, STRONGLY_ORDERED, WRITE_COMBINED
from support import ROOT, STRICT_C, TOOL_PREFIXES, board_binary, compile_module, run

USES, SECOND_MAPPING = (ROOT / f"tests/layer/{it}.c" for it in ("uses", "second_mapping"))


def install(board, arch, programs):
    """`programs` has a source and the compiler's options for each name."""
    board.put("/usr/bin/socmem", board_binary(arch))
    for name, (source, *options) in {**programs, "second-mapping": (SECOND_MAPPING, "-O1")}.items():
        built = board.folder / name
        run(f"{TOOL_PREFIXES[arch]}gcc", source, *STRICT_C, *options, "-g", "-pthread", "-o", built)
        board.put(f"/usr/bin/{name}", built)
    for name in ("page_types", "buffer_driver"):
        board.put(f"/tmp/{name}.ko", compile_module(name, board.folder, arch))
        board.sh(f"insmod /tmp/{name}.ko")


def output(board, command, status=0):
    # Without `exit`, ssh would give a status of its own for a death by a signal.
    return board.sh(f"{command} || exit $?", status=status).stdout


def report(board, verb, command, status=0):
    output(board, f"socmem {verb} --format json --output /tmp/report.json -- {command}", status)
    return json.loads(board.sh("cat /tmp/report.json").stdout)


def place(source, step):
    """The function of that name, and its line with that comment."""
    lines = source.read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if f"/* {step} */" in text]
    return f"{step} ({source.name}:{line})"


def place_of(site):
    return f"{site['function']} ({Path(site['file'] or '').name}:{site['line']})"


def check_lines(board, program):
    sites = report(board, "trace", f"{program} /dev/udmabuf0 0 sync frames loop")["sites"]
    costliest = {it["access"]: place_of(it) for it in reversed(sites)}
    assert costliest == {"memcpy": place(USES, "frames"), "load": place(USES, "loop")}


def check_second_mappings(board, is_64_bit):
    def mappings(steps):
        boosted = "SOCMEM_BOOST_FROM=256 socmem boost -- second-mapping /dev/udmabuf0"
        return set(output(board, f"{boosted} {steps} list").splitlines())

    written, own = f"other rw {WRITE_COMBINED}", f"own rw {STRONGLY_ORDERED}"
    assert mappings("put") == {"own rw absent", written} | (
        {"other r- absent"} if is_64_bit else set()
    )
    if is_64_bit:
        assert mappings("put get") == {"own rw absent", written, f"other r- {CACHED}"}
        assert own in mappings("put dma put dma look")
    else:
        # This machine's L2 has no shared override, so reads keep to the program's mapping.
        assert mappings("put get") == mappings("put look") == {own, written}
    assert mappings("put protect put get") == {own}
    assert output(board, "cat /sys/class/u-dma-buf/udmabuf0/sync_mode") == "1\n"
