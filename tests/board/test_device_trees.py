"""doctor and the project's fragments, on the device trees that Linux has for real boards."""

import json
import re

import flat_tree
import pytest
from support import ROOT, native_socmem, rig, run, with_fragment

MIB = 1 << 20
# By the file's name, which socmem never sees. The first match counts.
CHIPS = {
    "socfpga_cyclone5": "Cyclone V SoC",
    "socfpga_arria5": "Arria V SoC",
    "socfpga_arria10": "Arria 10 SoC",
    "socfpga_stratix10": "Stratix 10 SoC",
    "socfpga_agilex5": "Agilex 5 SoC",
    "socfpga_agilex_": "Agilex 7 SoC",
    "zynq-": "Zynq-7000",
    "zynqmp-": "Zynq UltraScale+ MPSoC",
    "avnet-ultra96": "Zynq UltraScale+ MPSoC",
    "": "unknown",
}
BOARDS = {
    "socfpga_cyclone5_socrates": ("Socrates II", "1 GiB"),
    "socfpga_cyclone5_socdk": ("Cyclone V SoC Development Kit", "1 GiB"),
    "socfpga_cyclone5_sockit": ("SoCKit", "1 GiB"),
    "socfpga_cyclone5_de0_nano_soc": ("DE0-Nano-SoC", "1 GiB"),
    "zynq-zybo-z7": ("profile zybo-z7", "1 GiB"),
    "zynq-zybo": ('Board: "Digilent Zybo board"', "512 MiB"),
    "zynqmp-kv260": ("profile kv260", "4 GiB"),
    "zynqmp-smk-k26-revA": ("profile kv260", "4 GiB"),
    "avnet-ultra96-rev1": ("profile ultra96", "2 GiB"),
}
# The last page of each window, from the chips' manuals.
SOCFPGA = {"hps2fpga": [0xFBFF_F000], "lwhps2fpga": [0xFF3F_F000]}
STRATIX = {"hps2fpga": [0xDFFF_F000], "lwhps2fpga": [0xF91F_F000]}
WINDOWS = {
    "Cyclone V SoC": SOCFPGA,
    "Arria V SoC": SOCFPGA,
    "Arria 10 SoC": SOCFPGA,
    "Stratix 10 SoC": STRATIX,
    "Agilex 7 SoC": STRATIX,
    "Agilex 5 SoC": {
        "hps2fpga": [0x7FFF_F000, 0x7_FFFF_F000, 0x7F_FFFF_F000],
        "lwhps2fpga": [0x3FFF_F000],
    },
    "Zynq-7000": {"gp0": [0x7FFF_F000], "gp1": [0xBFFF_F000]},
    "Zynq UltraScale+ MPSoC": {"hpm": [0xBFFF_F000, 0x5_FFFF_F000, 0x7F_FFFF_F000]},
    "unknown": {},
}
IN_THE_FPGA = "reserved-memory|bus@80000000"
BRIDGES = [None, "hps2fpga", "lwhps2fpga", "gp0", "gp1", "hpm"]
ALL_RAM = "00000000-3fffffff : System RAM\n"
RAM_WITH_HOLE = "00000000-2fffffff : System RAM\n34000000-3fffffff : System RAM\n"


def trees():
    return sorted((rig("fetch-linux") / "trees").iterdir())


def chip_of(tree):
    return next(chip for part, chip in CHIPS.items() if tree.name.startswith(part))


def region(span, bridge=None):
    place = f"address = {span.start}\nsize = {len(span)}\n"
    if bridge:
        place += f'bridge = "{bridge}"\nassume_bridge_enabled = true\n'
        place += "assume_fpga_configured = true\n"
    return f'[[region]]\nname = "at {span.start:x}"\npath = "/dev/mem"\n{place}'


def findings_of(folder, config="", status=0):
    (folder / "socmem.toml").write_text(config)
    options = ["--root", folder, "--config", folder / "socmem.toml", "--format", "json"]
    return json.loads(run(native_socmem(), "doctor", *options, status=status).stdout)["findings"]


def doctor(folder, board, fragment="", iomem=ALL_RAM, config=""):
    tree = rig("fetch-linux") / f"trees/{board}.dtb"
    source = (ROOT / "board/device-tree" / fragment).read_text() if fragment else ""
    flat_tree.read(with_fragment(tree, source, folder)).unpack(folder / "proc/device-tree")
    (folder / "proc/iomem").write_text(iomem)
    (folder / "proc/cmdline").write_text("rootwait\n")
    return {it["id"]: it["summary"] + it["evidence"] for it in findings_of(folder, config)}


@pytest.mark.parametrize("board", BOARDS)
def test_names_the_board_and_its_one_memory(tmp_path, board):
    boot(flat_tree.read(rig("fetch-linux") / f"trees/{board}.dtb"), tmp_path, None)
    (found,) = (it for it in findings_of(tmp_path) if it["id"] == "memory-layout")
    layout = found["summary"] + found["evidence"]
    name, size = BOARDS[board]
    assert name in layout
    assert f"one DDR of {size}" in layout


def test_a_zynqs_registers_are_no_devices_in_its_ddr(tmp_path):
    assert "the device" not in doctor(tmp_path, "zynq-zed")["memory-layout"]


def test_the_firmwares_mebibyte_is_refused_where_the_tree_only_leaves_it_out(tmp_path):
    """As the trees that PetaLinux makes do."""
    root = flat_tree.read(rig("fetch-linux") / "trees/zynqmp-kv260.dtb")
    root.children = [it for it in root.children if it.name != "reserved-memory"]
    (memory,) = (it for it in root.children if it.is_memory())
    banks = range(0x7FF0_0000), range(0x8_0000_0000, 0x8_8000_0000)
    memory.properties["reg"] = b"".join(reg_of(bank, root) for bank in banks)
    boot(root, tmp_path, None)
    firmwares = range(0x7FF0_0000, 0x8000_0000)
    (layout,) = (it for it in findings_of(tmp_path) if it["id"] == "memory-layout")
    assert not overlaps(offered(layout["remedy"]), [firmwares])
    assert "range-in-use" in [it["id"] for it in findings_of(tmp_path, region(firmwares), 1)]


def test_the_reserved_memory_fragment_makes_the_sample_region_safe(tmp_path):
    config = region(range(0x3000_0000, 0x3400_0000))
    findings = doctor(
        tmp_path, "socfpga_cyclone5_socrates", "reserved-memory.dtsi", RAM_WITH_HOLE, config
    )
    assert "no-map" in findings["memory-layout"]
    assert [name for name in findings if name.startswith(("range-", "region-"))] == []


def test_the_u_dma_buf_fragment_gives_an_aligned_pool_to_its_driver(tmp_path):
    findings = doctor(tmp_path, "socfpga_cyclone5_socrates", "u-dma-buf.dtsi")
    assert "0x28000000" in findings["memory-layout"]
    assert "udmabuf0" in findings["memory-layout"]
    assert [name for name in findings if name.startswith(("range-", "pool-"))] == []


def overlaps(span, others):
    return any(span.start < other.stop and other.start < span.stop for other in others)


def reg_of(span, bus):
    address, size = (4 * bus.cells(kind) for kind in ("address", "size"))
    return span.start.to_bytes(address, "big") + len(span).to_bytes(size, "big")


def boot(root, folder, kept):
    """Boots the tree on paper, with `kept` of its first bank or with all. Gives Linux's RAM."""
    memories = [it for it in root.children if it.is_memory()]
    ram = [span for node in memories for span in node.spans()]
    if not ram:
        # As a boot loader fills it in. An Agilex 5's tree has no such node, and its DDR is higher.
        start = 0 if memories else 0x8000_0000
        ram = [range(start, start + 1024 * MIB)]
        properties = {"device_type": b"memory\0", "reg": reg_of(ram[0], root)}
        root.children = [it for it in root.children if not it.is_memory()]
        root.children.append(flat_tree.Node("memory", root, properties))
    cmdline = "rootwait"
    if kept:
        ram = [ram[0][: int(len(ram[0]) * kept)]]
        cmdline += f" mem={len(ram[0]) // MIB}M"
    for hole in (span for it in root.walk() if "no-map" in it.properties for span in it.spans()):
        below = [range(it.start, min(it.stop, hole.start)) for it in ram]
        above = [range(max(it.start, hole.stop), it.stop) for it in ram]
        ram = sorted(filter(None, below + above), key=lambda it: it.start)
    root.unpack(folder / "proc/device-tree")
    (folder / "proc/cmdline").write_text(cmdline + "\n")
    lines = [f"{it.start:08x}-{it.stop - 1:08x} : System RAM\n" for it in ram]
    (folder / "proc/iomem").write_text("".join(lines))
    return ram


def offered(remedy):
    address, mib = re.search(r'address = (\w+)\n  size = "(\d+) MiB"', remedy).groups()
    return range(int(address, 16), int(address, 16) + int(mib) * MIB)


def add_framebuffer(root, span):
    """On one of the tree's own buses, where it has one that reaches the DDR."""
    buses = [it for it in root.children if it.properties.get("ranges") == b""]
    bus = next((it for it in buses if it.name != "reserved-memory"), root)
    bus.children.append(flat_tree.Node("framebuffer", bus, {"reg": reg_of(span, bus)}))


def check_tree(tree, folder, kept, framebuffer=None):
    """Gives the range that doctor offers."""
    root = flat_tree.read(tree)
    if framebuffer:
        add_framebuffer(root, framebuffer)
    ram, owned = boot(root, folder, kept), flat_tree.owned(root)
    ddr = [span for node in root.children if node.is_memory() for span in node.spans()]
    (layout,) = (it for it in findings_of(folder) if it["id"] == "memory-layout")
    assert f"chip: {chip_of(tree)};" in layout["evidence"], tree

    offer = offered(layout["remedy"])
    assert not overlaps(offer, owned), (tree, layout)
    if "no-map;" in layout["remedy"]:
        assert any(offer.start in it and offer[-1] in it for it in ram), (tree, layout)
    else:
        assert not overlaps(offer, ram), (tree, layout)
        assert "scratch = true" not in layout["remedy"], tree
        ids = [it["id"] for it in findings_of(folder, region(offer))]
        assert [it for it in ids if it.startswith(("range-", "region-"))] == [], tree

    taken = {it.start & ~0xFFF for it in owned + ram if overlaps(it, ddr)}
    config = "".join(region(range(start, start + 0x1000)) for start in taken)
    errors = [it for it in findings_of(folder, config, 1) if it["id"].startswith("range-")]
    assert len(errors) == len(taken), (tree, errors)
    return offer


@pytest.mark.parametrize("kept", [None, 0.75], ids=["all of the DDR", "cut by mem="])
def test_every_tree_gets_its_chip_and_no_owned_range(tmp_path, kept):
    assert set(map(chip_of, trees())) == set(CHIPS.values())
    for tree in trees():
        offer = check_tree(tree, tmp_path / tree.stem, kept)
        # Few stock trees have an owner in the DDR, so each gets one, just where it matters.
        check_tree(tree, tmp_path / f"{tree.stem} with an owner", kept, offer[: 8 * MIB])


def accepted(folder, pages, bridge):
    """Those of the pages that doctor finds no fault with, as regions behind that bridge."""
    config = "".join(region(range(page, page + 0x1000), bridge) for page in pages)
    faults = " ".join(it["summary"] for it in findings_of(folder, config, None))
    return {page for page in pages if f'"at {page:x}"' not in faults}


def test_every_chip_has_its_own_windows_and_none_holds_a_control_register(tmp_path):
    for tree in trees():
        folder, root, windows = tmp_path / tree.stem, flat_tree.read(tree), WINDOWS[chip_of(tree)]
        boot(root, folder, None)
        ends = {page for chip in WINDOWS.values() for pages in chip.values() for page in pages}
        # Switched off or not, and whether or not a driver has taken them.
        blocks = [it for it in root.walk() if it.parent and is_chips_own(it)]
        registers = {span.start & ~0xFFF for node in blocks for span in node.spans()}
        # The configuration's reader already refuses a bridge at address 0.
        registers.discard(0)
        assert len(registers) > 5, tree
        (folder / "sys/bus/platform/devices/none").mkdir(parents=True)
        for bridge in BRIDGES:
            assert accepted(folder, registers, bridge) == set(), (tree, bridge)
            if bridge:
                expected = set(windows.get(bridge, []))
                assert expected <= accepted(folder, ends, bridge), (tree, bridge)
                beyond = {page + 0x1000 for page in expected}
                assert accepted(folder, beyond, bridge) == set(), (tree, bridge)


def is_chips_own(node):
    """Some boards' trees describe their design in the FPGA too."""
    names = [node.name, node.parent.name]
    return not node.is_memory() and not any(re.match(IN_THE_FPGA, name) for name in names)
