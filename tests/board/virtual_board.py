"""Boards under QEMU, each reached over ssh as `board`."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import time

from support import HERE, ROOT, images, kernel, rig, run, with_fragment

# This machine's DDR starts at 0x60000000, where a Cyclone V's starts at 0.
SHARED_RANGE = 0x9000_0000
# Where mem= cuts it off: in the middle of one of the kernel's page blocks, which is the hard case.
END_OF_RAM = 0x7120_0000
PATIENCE_S = 600


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)


def region(address, size="1 MiB", name="ddr-share", mappings=None):
    return (
        f'[[region]]\nname = "{name}"\npath = "/dev/mem"\n'
        f'address = {address:#x}\nsize = "{size}"\nscratch = true\n'
    ) + (f"mappings = {json.dumps(mappings)}\n" if mappings else "")


class Board:
    """What every machine has. `machine` is QEMU's command, with its network named `net`."""

    def __init__(self, folder, key, machine):
        self.folder = folder
        self.machine = machine
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.ssh_config = folder / "ssh_config"
        self.env = {"PATH": f"{folder}:{os.environ['PATH']}"}
        self._set_up_ssh(key)

    def _set_up_ssh(self, key):
        """An `ssh` that reads our configuration stands in for the user's ~/.ssh/config."""
        key = shutil.copyfile(key, self.folder / "key")
        key.chmod(0o600)
        self.ssh_config.write_text(
            f"Host *\nHostName 127.0.0.1\nPort {self.port}\nUser root\nIdentityFile {key}\n"
            "IdentitiesOnly yes\nBatchMode yes\nStrictHostKeyChecking no\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nKexAlgorithms curve25519-sha256\n"
        )
        wrapper = self.folder / "ssh"
        wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {self.ssh_config} "$@"\n')
        wrapper.chmod(0o755)

    def __enter__(self):
        self.power_on()
        return self

    def __exit__(self, *_):
        self.cut_power()
        (self.folder / "card.img").unlink(missing_ok=True)

    def power_on(self):
        options = f"""
            {self.machine} -display none -monitor none -serial file:{self.folder}/console.log
            -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22
        """
        # The board goes with this process, however that ends.
        command = ["setpriv", "--pdeathsig=KILL", *shlex.split(options)]
        self.qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_for(self._boot_id, f"the board to boot; see {self.folder}/console.log")

    def cut_power(self):
        self.qemu.kill()
        self.qemu.wait()
        self._hang_up()

    def _shared_ssh(self):
        """An emulated login takes longer than most commands, so `sh` keeps one connection."""
        sharing = ["ControlMaster=auto", f"ControlPath={self.folder}/shared", "ControlPersist=10m"]
        return [self.folder / "ssh", *(f"-o{it}" for it in sharing)]

    def _hang_up(self):
        run(*self._shared_ssh(), "-O", "exit", "board", status=None)

    def _boot_id(self):
        assert self.qemu.poll() is None, "QEMU has stopped"
        ssh = [self.folder / "ssh", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=20"]
        return run(*ssh, "board", "cat /proc/sys/kernel/random/boot_id", status=None).stdout

    def reboot(self):
        before = self._boot_id()
        self.sh("(sleep 1; reboot) >/dev/null 2>&1 &")
        self._hang_up()
        wait_for(lambda: self._boot_id() not in ("", before), "the board to reboot")

    def sh(self, script, **options):
        path = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"
        return run(*self._shared_ssh(), "board", f"set -e; {path}; {script}", **options)

    def json(self, command, **options):
        return json.loads(self.sh(f"{command} --format json", **options).stdout)

    def put(self, path, content):
        data = content.encode() if isinstance(content, str) else content.read_bytes()
        self.sh(f"mkdir -p $(dirname {path}); cat >{path}; chmod 755 {path}", stdin=data)

    def desk(self, *command, **options):
        """Runs a command on this machine, where `ssh board` reaches the board."""
        return run(*command, env=self.env, **options)

    def deploy(self, *options, to="root@board", status=0):
        return self.desk(ROOT / "board/deploy", *options, to, status=status)


class CortexA9(Board):
    """`card` is "systemd", with the project's reserved-memory fragment, or "busybox", with mem=."""

    def __init__(self, card, folder):
        tree = kernel() / "board.dtb"
        # QEMU's built-in network always gives this address.
        arguments = "console=ttyAMA0 quiet root=/dev/vda rw rootwait ip=10.0.2.15:::::eth0:off"
        if card == "systemd":
            fragment = (ROOT / "board/device-tree/reserved-memory.dtsi").read_text()
            tree = with_fragment(tree, fragment.replace("30000000", f"{SHARED_RANGE:x}"), folder)
            # The kernel makes every node that we need, and udev would double the time to boot.
            arguments += " systemd.mask=systemd-udev-trigger.service"
        else:
            arguments += f" mem={(END_OF_RAM - 0x6000_0000) >> 20}M"
        run("cp", "--sparse=always", images() / f"{card}.img", folder / "card.img")
        machine = f"""
            qemu-system-arm -M vexpress-a9 -smp 2 -m 1024
            -audiodev none,id=silent -global pl041.audiodev=silent
            -kernel {kernel()}/zImage -dtb {tree} -append '{arguments}'
            -drive file={folder}/card.img,format=raw,if=none,id=card
            -device virtio-blk-device,drive=card
            -device virtio-net-device,netdev=net -device virtio-rng-device
        """
        super().__init__(folder, images() / "key", machine)


class ZynqMp(Board):
    """A Zynq MPSoC with 2 GiB in each bank, which runs from RAM. rig/zcu102.dts describes it."""

    def __init__(self, folder):
        parts = rig("build-64-bit")
        tree = folder / "board.dtb"
        run("dtc", "-q", "-o", tree, HERE / "rig/zcu102.dts")
        initrd = int(run("fdtget", tree, "/chosen", "linux,initrd-start").stdout)
        end = initrd + (parts / "initrd").stat().st_size
        run("fdtput", tree, "/chosen", "linux,initrd-end", str(end))
        # With -kernel, QEMU would rewrite the tree's two banks as one, across the chip's registers.
        # So the boot loader is one instruction just ahead of the kernel: mov x0, #0x8000000.
        machine = f"""
            {parts}/qemu -M xlnx-zcu102 -m 4G -audio none -net nic,netdev=net
            -device loader,force-raw=on,addr=0x200000,file={parts}/Image
            -device loader,force-raw=on,addr=0x8000000,file={tree}
            -device loader,force-raw=on,addr={initrd},file={parts}/initrd
            -device loader,addr=0x1ffffc,data=0xd2a10000,data-len=4
            -device loader,addr=0x1ffffc,cpu-num=0
        """
        super().__init__(folder, parts / "key", machine)
