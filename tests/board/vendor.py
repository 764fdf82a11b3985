"""Altera's runtime on a board: the stand-in for it, or only its files."""

from pathlib import Path

from support import ROOT, run

SETTINGS = "/etc/socmem/environment"
LIBRARY = "host/arm32/lib/libalteracl.so"


def add_stand_in(board, runtime, folder):
    """It forwards to PoCL. With STAND_IN_DRIVER=/dev/acl0 its buffers are the test driver's."""
    (folder / "CL").symlink_to("/usr/include/CL")
    options = ["-std=gnu2x", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-pthread", "-I", folder]
    sources = set((ROOT / "tests/stand_in").glob("*.c"))
    board_library = {it for it in sources if it.name == "mmd.c"}
    for path, flag, files in [
        (LIBRARY, "-DVENDOR=1", sources - board_library),
        ("board/c5soc/arm32/lib/libintel_soc32_mmd.so", "-DINTEL=1", board_library),
    ]:
        run("arm-linux-gnueabihf-gcc", *options, flag, *files, "-o", folder / Path(path).name)
        board.put(f"{runtime}/{path}", folder / Path(path).name)


def add_files(board, runtime):
    """Enough for a search to find, and the test driver. Returns the driver's path."""
    driver = f"{runtime}/board/c5soc/driver/aclsoc_drv.ko"
    board.sh(
        f"mkdir -p '{runtime}/host/arm32/lib' '{runtime}/board/c5soc/driver';"
        f" touch '{runtime}/{LIBRARY}'; cp /root/tools/aclsoc_drv.ko '{driver}'"
    )
    return driver


def remove(board):
    board.sh(
        "rm -rf /root/rte* /opt/* /root/init_opencl*; [ ! -e /dev/acl0 ] || rmmod aclsoc_drv;"
        f" cp /usr/share/socmem/environment {SETTINGS}; /usr/lib/socmem/control start"
    )


def has_driver(board):
    return board.sh("[ -e /dev/acl0 ]", status=None).returncode == 0


def daemon_variables(board):
    text = board.sh("cat /proc/$(pidof socmem)/environ").stdout
    return dict(it.split("=", 1) for it in text.split("\0") if it)
