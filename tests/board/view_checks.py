"""The write-combined mapping, on the test driver's buffers and by the real page tables."""

import json
import re
from collections import Counter

from page_tables import STRONGLY_ORDERED, WRITE_COMBINED, types, watch
from support import ROOT, compile_program, linked_to_socmem, run

PARAMETERS = "/sys/module/aclsoc_drv/parameters"
KERNEL = "__kernel void socmem_divide_4(__global const uint *in, __global uint *out, uint count,\
 uint divisor) { uint n = get_global_id(0); if (n < count) out[n] = in[n] / divisor; }"
# Two buffers of 512 pages each pass twice. Proving a view touches both ends of its buffer, and
# draining the stores reads the first word.
PAYLOAD_PAGES, MOST_PAGES_BESIDE_A_VIEW = 2048, 16


def install(board, runtime, folder):
    """The programs, linked to the stand-in. Returns what to put before a command."""
    stand_in = [folder / "libintel_soc32_mmd.so", folder / "libalteracl.so"]
    libraries = ["-L", folder, "-Wl,--no-as-needed", *(f"-l:{it.name}" for it in stand_in)]
    for source in (
        "examples/divide_before.c",
        "examples/divide_after.c",
        "tests/capi/view.c",
        "tests/layer/host_styles.c",
    ):
        program = folder / (ROOT / source).stem
        is_alone = "before" in source or "styles" in source
        ours = [] if is_alone else [*linked_to_socmem(), "-Wl,--allow-shlib-undefined"]
        run(
            "arm-linux-gnueabihf-gcc",
            "-O2",
            "-I",
            folder,
            ROOT / source,
            *libraries,
            *ours,
            "-o",
            program,
        )
        board.put(f"/tmp/{program.name}", program)
    guard = compile_program("guard-driver", folder, options=["-shared", "-fPIC", "-ldl"])
    board.put("/root/tools/guard-driver", guard)
    board.put("/tmp/divide.aocx", KERNEL)
    folders = f"{runtime}/host/arm32/lib:{runtime}/board/c5soc/arm32/lib"
    return f"env LD_LIBRARY_PATH={folders} STAND_IN_DRIVER=/dev/acl0"


def pages_touched(board, command):
    """How many pages of the driver's own mappings the job touched on its way to a right result."""
    said = board.sh(f"LD_PRELOAD=/root/tools/guard-driver {command} /tmp/divide.aocx").stdout
    assert "quotients verified" in said
    return int(re.findall(r"touched (\d+)", said)[0])


def page_types(board, prefix, style):
    """How many pages of each type the program's nine transfers of 20 pages went through."""
    log = "/tmp/stand-in.log"
    board.sh("[ -e /dev/page-types ] || insmod /root/tools/page_types.ko")
    board.sh(f"rm -f {log}; STAND_IN_LOG={log} {prefix} /tmp/host_styles {style} 20480")
    types = Counter(re.findall(r"^page (.*)", board.sh(f"cat {log}").stdout, re.MULTILINE))
    # The layer maps one page of its own, to see how many banks the board has.
    return types - Counter({STRONGLY_ORDERED: "boost" in prefix})


def check_trace_and_boost(board, linked):
    job = f"{linked} /tmp/divide_before"
    assert pages_touched(board, job) >= PAYLOAD_PAGES
    report = json.loads(board.sh(f"socmem trace --format json -- {job} /tmp/divide.aocx").stderr)
    moved = {it["kind"]: it["bytes"] for it in report["calls"] if it["bytes"]}
    assert moved == {"write": 4 << 20, "read": 4 << 20}
    slow = f"STAND_IN_ENQUEUE_RATE=5e6 socmem trace -- {job} /tmp/divide.aocx"
    assert "[slow-transfer]" in board.sh(slow).stderr
    assert page_types(board, linked, "altera") == {STRONGLY_ORDERED: 9 * 20}
    for style in ("altera", "queues", "pipeline", "blocking", "map", "copyhost"):
        assert page_types(board, f"socmem boost -- {linked}", style) == {WRITE_COMBINED: 9 * 20}
    assert board.sh(f"cat {PARAMETERS}/live_buffers").stdout == "0\n"
    board.sh(f"echo 4096 >{PARAMETERS}/address_error")
    assert page_types(board, f"socmem boost -- {linked}", "altera") == {STRONGLY_ORDERED: 9 * 20}
    board.sh(f"echo 0 >{PARAMETERS}/address_error")
    assert "=/usr/lib/socmem/layer.so\n" in board.sh("socmem boost --print-env").stdout


def run_all(board, runtime, folder):
    linked = install(board, runtime, folder)
    assert pages_touched(board, f"{linked} /tmp/divide_after") <= MOST_PAGES_BESIDE_A_VIEW
    check_trace_and_boost(board, linked)
    said, mappings = watch(board, f"{linked} /tmp/view")
    assert (said, types(mappings, "/dev/mem")) == ("view\nview\n", {WRITE_COMBINED})
    board.sh(f"ulimit -n 64; {linked} /tmp/view 1000")
    assert board.sh(f"cat {PARAMETERS}/live_buffers").stdout == "0\n"

    # The program checks its buffers, and each wrong address lies in a neighbour or in free CMA.
    for parameter, value in [("address_error", 4096), ("address_error", 4), ("no_address", 1)]:
        board.sh(f"echo {value} >{PARAMETERS}/{parameter}")
        assert board.sh(f"{linked} /tmp/view").stdout == "driver\ndriver\n"
        if value == 4096:
            assert pages_touched(board, f"{linked} /tmp/divide_after") >= PAYLOAD_PAGES
        board.sh(f"echo 0 >{PARAMETERS}/{parameter}")
    # The second buffer comes to lie where the first did, and so gets its address.
    board.sh(f"echo 1 >{PARAMETERS}/stale_address")
    assert board.sh(f"{linked} /tmp/view").stdout == "view\ndriver\n"
    board.sh("rmmod aclsoc_drv; insmod /root/tools/aclsoc_drv.ko")
