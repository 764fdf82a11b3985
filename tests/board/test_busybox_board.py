"""The virtual board as an old image: BusyBox init and shell, Dropbear, no SFTP, mem=274M."""

import pytest
import vendor
from daemon_checks import (
    CONFIG,
    DAEMON,
    QUICK_RUN,
    DaemonChecks,
    failed_deploy,
    install,
    installed_files,
)
from page_tables import (
    CACHED,
    STRONGLY_ORDERED,
    WRITE_COMBINED,
    check_dev_mem,
    measure,
    types,
    watch,
)
from support import HERE, assert_main_job, compile_program, kernel, packages, verified
from virtual_board import END_OF_RAM, SHARED_RANGE, CortexA9, region

PARAMETERS = "/sys/module/aclsoc_drv/parameters"
NO_ADDRESS = 1


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with CortexA9("busybox", tmp_path_factory.mktemp("busybox")) as board:
        install(board)
        yield board


class TestDaemon(DaemonChecks):
    end_of_ram = END_OF_RAM
    layout = f"{END_OF_RAM:#x}"


@pytest.mark.parametrize("mapping", ["sync", "plain"])
def test_ddr_that_mem_cut_off_is_strongly_ordered_as_the_record_says(board, mapping):
    declared = check_dev_mem(board, SHARED_RANGE, mapping, STRONGLY_ORDERED)
    assert (declared["declared_type"], declared["outside_ram"]) == (STRONGLY_ORDERED, True)


@pytest.mark.parametrize(("mapping", "true_type"), [("sync", WRITE_COMBINED), ("plain", CACHED)])
def test_the_rest_of_rams_last_page_block_is_not_called_outside_it(board, mapping, true_type):
    assert not check_dev_mem(board, END_OF_RAM, mapping, true_type)["outside_ram"]


def addresses(board, steps):
    """For each question, what the test driver answered and what the page tables say."""
    lines = watch(board, f"/root/tools/ask-address {steps}")[0].splitlines()
    return [tuple(int(it, 16) for it in line.split()) for line in lines]


def test_the_test_driver_gives_addresses_as_the_vendors_does_or_badly_on_request(vendor_board):
    board = vendor_board
    board.sh("insmod /root/tools/aclsoc_drv.ko")
    steps = "map " * 204 + "ask=0 ask=127 ask=128 unmap=1 ask=0 ask=2"
    first, last, too_late, before_gap, after_gap = addresses(board, steps)
    assert all(given == true for given, true in (first, last, before_gap))
    assert too_late[0] == after_gap[0] == NO_ADDRESS
    assert "memory" in board.sh("/root/tools/ask-address" + " map" * 205, status=1).stderr

    board.sh(f"echo 4096 >{PARAMETERS}/address_error")
    [(given, true)] = addresses(board, "map ask=0")
    assert given == true + 4096
    board.sh(f"echo 0 >{PARAMETERS}/address_error; echo 1 >{PARAMETERS}/stale_address")
    (_, old), (given, true) = addresses(board, "map ask=0 unmap=0 map ask=1")
    assert given == old != true
    board.sh(f"echo 1 >{PARAMETERS}/no_address")
    assert addresses(board, "map ask=0")[0][0] == NO_ADDRESS


def test_the_driver_is_loaded_only_once_the_line_that_deploy_prints_is_added(vendor_board):
    board = vendor_board
    driver = vendor.add_files(board, "/root/rte 18.1")
    said = board.deploy("--package", packages()[0]).stdout
    [line] = [it for it in said.splitlines() if "SOCMEM_DRIVER=" in it]
    assert driver in line
    assert not vendor.has_driver(board)

    def restart():
        return board.sh("/etc/init.d/socmem restart; cat /var/log/socmem.log").stdout

    board.put(vendor.SETTINGS, "SOCMEM_DRIVER=/root/typo.ko\n")
    assert "/root/typo.ko is not a file" in restart()
    board.put(vendor.SETTINGS, f"{line}\r\n")
    board.sh("mount -t tmpfs -o ro none /var/lib/socmem")
    log = restart()
    board.sh("/etc/init.d/socmem stop; umount /var/lib/socmem")
    assert "loading-driver cannot be written" in log
    assert not vendor.has_driver(board)
    assert "SOCMEM_DRIVER" not in board.sh("/usr/lib/socmem/control start").stdout
    assert vendor.has_driver(board)


def test_the_service_and_the_command_choose_the_same_runtime(vendor_board):
    board = vendor_board
    for added, chosen in [
        (["/root/rte-14.0", "/root/rte-18.1", "/opt/deep/rte"], "/root/rte-18.1"),
        (["/opt/rte-16.0"], "/opt/rte-16.0"),
    ]:
        for runtime in added:
            vendor.add_files(board, runtime)
        board.sh("/etc/init.d/socmem restart")
        assert vendor.daemon_variables(board)["INTELFPGAOCLSDKROOT"] == chosen
        tried = board.sh("socmem bench copy --memory cl-shared", status=1)
        assert f"{chosen}/{vendor.LIBRARY}" in tried.stdout + tried.stderr


def test_the_installed_fix_driver_needs_only_busybox_and_make(board):
    source = HERE / "driver/aclsoc.c"
    board.put("/tmp/fix/driver/aclsoc.c", source)
    board.put("/tmp/fix/.config", kernel() / "tree/.config")
    board.sh("cd /tmp/fix; touch Makefile driver/Makefile")
    command = "cd /tmp/fix; PATH=$PATH:$PWD /usr/lib/socmem/fix-driver --kernel . driver"
    assert "to a PC" in board.sh(command, status=1).stderr
    board.put("/tmp/fix/make", '#!/bin/sh\ncp /root/tools/aclsoc_drv.ko "${3#M=}"\n')
    board.sh(command)
    cured = board.sh("cat /tmp/fix/driver/aclsoc.c; rm -r /tmp/fix").stdout
    assert cured == source.read_text().replace("= pgprot_noncached", "= pgprot_writecombine", 1)


def test_deploying_again_keeps_the_configuration_and_the_history(board, tmp_path):
    record = board.json(f"socmem {QUICK_RUN}")
    before = board.sh(f"cat {CONFIG}").stdout
    (tmp_path / "mine.aocx").write_text("an image")
    board.deploy("--package", packages()[0], "--image", tmp_path / "mine.aocx")
    image = "/usr/share/socmem/mine.aocx"
    assert board.sh(f"cat {image}; rm {image}").stdout == "an image"
    assert board.sh(f"cat {CONFIG}").stdout == before
    assert board.json("socmem show latest") == record


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("exit 126", "does not run on this"),
        ('[ "$1" = --version ]', "refuses /etc/socmem/socmem.toml"),
    ],
    ids=["does not start", "refuses the configuration"],
)
def test_a_bad_binary_is_never_installed(board, tmp_path, program, cause):
    assert cause in failed_deploy(board, program, tmp_path)


def test_the_default_run_fits_256_mib_with_no_system_call_newer_than_linux_3_13(board, tmp_path):
    free_kib = int(board.sh("awk '/MemAvailable/ { print $2 }' /proc/meminfo").stdout)
    assert free_kib <= 256 * 1024
    board.put("/tmp/old-kernel", compile_program("old-kernel", tmp_path))
    board.sh("/tmp/old-kernel /etc/init.d/socmem restart")
    record = board.json("/tmp/old-kernel socmem run")
    assert_main_job(record, "ddr-share")
    assert {it["memory"] for it in verified(record)} == {"heap", "memfd", "ddr-share"}
    assert "Out of memory" not in board.sh("dmesg").stdout
    board.sh("/etc/init.d/socmem restart")


def test_a_file_is_cached_and_an_offset_beyond_32_bits_maps_the_right_bytes(board):
    page = 0x1_0000_1000 // 4096
    board.sh(f"dd if=/dev/zero of=/root/far bs=4096 seek={page} count=1")
    far_region = region(4096 * page, "4 KiB", mappings=["sync"])
    board.put("/tmp/far.toml", far_region.replace("/dev/mem", "/root/far"))
    declared, mappings = measure(board, "ddr-share", "--config /tmp/far.toml")
    assert types(mappings, "/root/far") == {declared["declared_type"]} == {CACHED}
    written = "dd if=/root/far bs=4096 skip={} count=1 | tr -d '\\000' | wc -c"
    far, near = (int(board.sh(written.format(it)).stdout) for it in (page, 1))
    board.sh("rm /root/far")
    assert far > 4000
    assert near == 0


def test_the_init_script_trusts_no_stale_process_number(board):
    board.sh("/etc/init.d/socmem stop; echo 1 >/run/socmem/socmem.pid")
    board.sh("/etc/init.d/socmem status", status=3)
    board.sh("/etc/init.d/socmem restart; /etc/init.d/socmem start; /etc/init.d/socmem reload")
    assert len(board.sh(f"/etc/init.d/socmem status >&2; echo {DAEMON}").stdout.split()) == 1


@pytest.mark.parametrize(
    ("folder", "cause"), [("/tmp", "the copy to"), ("/usr/include", "cannot copy the files")]
)
def test_a_full_card_changes_nothing(board, folder, cause):
    before = installed_files(board), board.sh(f"echo {DAEMON}").stdout
    board.sh(f"mount -t tmpfs -o size=4k small {folder}")
    failure = board.deploy("--package", packages()[0], status=1)
    assert board.sh(f"ls -A {folder}; umount {folder}").stdout == ""
    assert cause in failure.stderr
    assert (installed_files(board), board.sh(f"echo {DAEMON}").stdout) == before


def test_a_user_who_is_not_root_is_told_what_is_needed(board):
    board.sh("mkdir /tmp/.ssh; cp /root/.ssh/* /tmp/.ssh; chown -R guest /tmp/.ssh; chmod 755 /tmp")
    assert "deploy to root@board" in board.deploy(to="guest@board", status=1).stderr
    board.sh("chmod 1777 /tmp")
    done = board.sh("su guest -c 'socmem bench copy --memory ddr-share'", status=1)
    assert "root" in done.stdout + done.stderr


def test_the_tarball_uninstalls_all_but_the_users_own_and_installs_again(board):
    record = board.json(f"socmem {QUICK_RUN}")
    board.sh("/usr/lib/socmem/uninstall; ! pidof socmem")
    assert board.sh("find /usr /lib /etc -name '*socmem*'").stdout.split() == [
        "/etc/socmem",
        "/etc/socmem/socmem.toml",
    ]
    board.put("/tmp/socmem.tar.gz", packages()[0])
    board.sh("cd /tmp; tar xzf socmem.tar.gz; socmem-*/install; rm -r socmem*")
    assert board.json("socmem show latest") == record
