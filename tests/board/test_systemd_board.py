"""The virtual board as a new image: systemd, OpenSSH, PoCL, and the reserved-memory fragment."""

import pytest
import vendor
import view_checks
from daemon_checks import CONFIG, DAEMON, QUICK_RUN, DaemonChecks, install
from page_tables import (
    CACHED,
    STRONGLY_ORDERED,
    WRITE_COMBINED,
    check_dev_mem,
    measure,
    types,
    watch,
)
from ring_checks import CPU_SIDES, check_ring
from support import (
    ROOT,
    TARGET,
    assert_main_job,
    kernel,
    packages,
    run,
    unpacked,
    verified,
)
from virtual_board import SHARED_RANGE, CortexA9

RUNTIME = "/root/rte/17.1/arm32"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with CortexA9("systemd", tmp_path_factory.mktemp("systemd")) as board:
        install(board)
        yield board


class TestDaemon(DaemonChecks):
    end_of_ram = SHARED_RANGE
    layout = f"{SHARED_RANGE:#x}"


@pytest.mark.parametrize(("mapping", "true_type"), [("sync", WRITE_COMBINED), ("plain", CACHED)])
def test_the_record_of_a_no_map_range_is_true(board, mapping, true_type):
    assert not check_dev_mem(board, SHARED_RANGE, mapping, true_type)["outside_ram"]


def test_runs_are_stored_by_a_systemd_that_has_no_state_directory(board):
    """As versions 232 to 234, which skip these two settings and keep the rest read-only."""
    older = "/etc/systemd/system/socmem.service.d"
    board.put(f"{older}/232.conf", "[Service]\nStateDirectory=\nCacheDirectory=\n")
    board.sh("systemctl stop socmem; rm -r /var/lib/socmem; /usr/lib/socmem/control start")
    record = board.json(f"socmem {QUICK_RUN}")
    board.sh(f"rm -r {older}; /usr/lib/socmem/control start")
    assert board.json("socmem show latest") == record


def test_systemd_accepts_the_units_and_starts_the_daemon_on_demand(board):
    assert board.sh("systemd-analyze verify --man=no /lib/systemd/system/socmem*").stderr == ""
    board.sh("systemctl stop socmem.service; socmem status; systemctl reload socmem")
    assert board.sh("stat -c '%U:%G %a' /run/socmem/socmem.sock").stdout == "root:socmem 660\n"
    assert "NoNewPrivs:\t1" in board.sh(f"cat /proc/{DAEMON}/status").stdout


def test_the_hardened_service_verifies_shared_opencl_memory(board):
    record = board.json("socmem run copy transfer --memory cl-shared --size 64K --time 5m")
    assert {it["suite"] for it in verified(record) if it["memory"] == "cl-shared"} == {
        "copy",
        "transfer",
    }


def test_the_service_outlives_a_worker_that_the_oom_killer_takes(board):
    daemon = board.sh(f"echo {DAEMON}").stdout.strip()
    # The kernel picks its own victim, which must be the worker.
    board.sh(
        "socmem run copy --memory heap --size 4M --time 20s >/dev/null &"
        " until grep -qs ^1000 /proc/[0-9]*/oom_score_adj; do sleep 1; done;"
        " echo f >/proc/sysrq-trigger; wait"
    )
    events = board.sh("cat /sys/fs/cgroup/system.slice/socmem.service/memory.events").stdout
    assert "oom_kill 1" in events
    assert board.sh("systemctl show --value -p MainPID socmem").stdout.strip() == daemon
    assert verified(board.json(f"socmem {QUICK_RUN}"))


def test_the_timer_leaves_metrics_that_anyone_can_read(board):
    metrics = "/var/lib/prometheus/node-exporter/socmem.prom"
    board.sh("systemctl enable --now socmem-metrics.timer; systemctl start socmem-metrics")
    board.sh("systemctl disable --now socmem-metrics.timer")
    assert 'memory="ddr-share"' in board.sh(f"su guest -c 'cat {metrics}'").stdout


@pytest.mark.parametrize("example", ["divide_before", "divide_after"])
def test_the_examples_run(board, tmp_path, example):
    # The dependencies are those of the stage `armv7`, and optimising the rest would take minutes.
    options = ["--locked", "--config", "profile.dev.package.socmem.opt-level=0"]
    run(ROOT / "cross/cargo", "build", *options, "--example", example, cwd=ROOT)
    board.put("/tmp/rust", TARGET / "armv7-unknown-linux-gnueabihf/debug/examples" / example)
    assert "verified" in board.sh("/tmp/rust").stdout

    folders = ["-C", ROOT, "examples", "kernels", "-C", "/usr/include", "CL"]
    run("tar", "-cf", tmp_path / "sources.tar", *folders)
    board.put("/tmp/sources.tar", tmp_path / "sources.tar")
    libraries = "$(pkg-config --cflags --libs socmem) -l:libOpenCL.so.1"
    board.sh(f"cd /tmp; tar xmf sources.tar; gcc -I. examples/{example}.c {libraries} -o c")
    assert "verified" in board.sh("cd /tmp; ./c").stdout


@pytest.mark.parametrize("cpu", CPU_SIDES)
def test_the_ring_gets_every_frame_whole(board, tmp_path, cpu):
    check_ring(board, cpu, SHARED_RANGE + (8 << 20), tmp_path)


def test_a_board_that_offers_only_ssh_rsa_gets_advice_that_works(board, tmp_path):
    run("ssh-keygen", "-q", "-t", "rsa", "-N", "", "-f", tmp_path / "rsa")
    board.put("/root/rsa", tmp_path / "rsa")
    board.sh("chmod 600 /root/rsa")
    server = "/usr/sbin/sshd -i -h /root/rsa -o HostKeyAlgorithms=ssh-rsa"
    with board.ssh_config.open("a") as config:
        config.write(f"Host old\nHostKeyAlias old\nProxyCommand ssh board {server}\n")
    refusal = board.deploy(to="root@old", status=1).stderr
    with board.ssh_config.open("a") as config:
        config.write(refusal[refusal.index("\nHost old") :])
    board.deploy("--package", packages()[0], to="root@old")


def test_the_main_job_runs_on_the_drivers_buffers_before_and_after_the_cure(
    vendor_board, driver, tmp_path
):
    board = vendor_board
    vendor.add_stand_in(board, RUNTIME, tmp_path)
    board.put(
        "/root/init_opencl.sh",
        'export INTELFPGAOCLSDKROOT="$HOME/rte/17.1/arm32"  # mine\r\n'
        "STAMP=$(touch /tmp/ran)\ntouch /tmp/ran\ninsmod ~/tools/aclsoc_drv.ko\n",
    )
    line = board.sh("/usr/lib/socmem/control start").stdout.splitlines()[-1]
    assert "/root/tools/aclsoc_drv.ko" in line
    board.put(vendor.SETTINGS, f"{line}\nSTAND_IN_DRIVER=/dev/acl0\n")
    board.sh(f"printf '[board]\\nprofile = \"socrates-ii\"\\n' >>{CONFIG}")
    hung = "/var/lib/socmem/loading-driver"
    board.sh(f"touch {hung}; systemctl restart socmem; [ ! -e /dev/acl0 ]; rm {hung}")
    board.sh("systemctl restart socmem; [ ! -e /tmp/ran ]")
    variables = vendor.daemon_variables(board)
    assert variables["ALTERAOCLSDKROOT"] == RUNTIME
    assert variables["AOCL_BOARD_PACKAGE_ROOT"] == f"{RUNTIME}/board/c5soc"
    assert_main_job(board.json("socmem run"), "cl-shared")

    def check_types(true_type):
        declared, mappings = measure(board, "cl-shared", variables="/usr/lib/socmem/with-runtime")
        assert types(mappings, "/dev/acl0") == {true_type}
        assert types(mappings, "/dev/mem") == {WRITE_COMBINED}
        assert declared["declared_type"] in (true_type, None)
        assert (declared["outside_ram"], declared["stale_for_device"]) == (False, False)
        _, mappings = watch(board, "/root/tools/map-page /dev/acl-registers")
        assert types(mappings, "/dev/acl-registers") == {STRONGLY_ORDERED}

    check_types(STRONGLY_ORDERED)
    view_checks.run_all(board, RUNTIME, tmp_path)
    fix_driver = unpacked(packages()[0]) / "usr/lib/socmem/fix-driver"
    board.desk(fix_driver, "--kernel", kernel() / "tree", "--host", "board", driver)
    board.put("/tmp/aclsoc_drv.ko", driver / "aclsoc_drv.ko")
    board.sh("rmmod aclsoc_drv; insmod /tmp/aclsoc_drv.ko")
    check_types(WRITE_COMBINED)


def test_the_deb_installs_upgrades_and_purges(board):
    """Comes last, since it leaves the board without socmem."""
    record = board.json(f"socmem {QUICK_RUN}")
    board.put("/tmp/socmem.deb", packages()[1])
    board.sh("/usr/lib/socmem/uninstall; dpkg -i /tmp/socmem.deb")
    board.sh("dpkg -i /tmp/socmem.deb")
    assert board.json("socmem show latest") == record
    assert "came from a .deb" in board.deploy("--package", packages()[0], status=1).stderr
    board.sh("dpkg --purge socmem; ! pidof socmem")
    assert board.sh("find /usr /lib /etc /var/lib -name '*socmem*'").stdout == ""
