use std::os::unix::fs::symlink;

use super::made_up::Board;
use super::*;
use crate::units::{KIB, MIB};

fn read(board: &Board) -> System {
    System::read(board.root())
}

#[test]
fn describes_a_board() {
    let board = Board::new();
    board.write("proc/cpuinfo", "model name\t: ARMv7 Processor rev 0 (v7l)\nCPU part\t: 0xc09\n");
    let host = read(&board).host();
    assert_eq!(host.board.as_deref(), Some("EBV SOCrates"));
    assert_eq!((host.cpu.as_str(), host.kernel.as_str()), ("ARM Cortex-A9", "6.1.0"));
    assert_eq!(host.cache_bytes, Some(512 * KIB));
    assert!(host.libc.starts_with("glibc 2."), "{}", host.libc);
    assert_eq!(read(&board).memory_ceiling(None).unwrap().0, 3.2e9);
}

#[test]
fn qemus_vexpress_is_emulated_and_kvm_is_not() {
    // These tests may run under qemu-user themselves, which its launcher's name shows.
    let launcher = std::fs::read_link("/proc/thread-self/exe").unwrap();
    let is_translated = launcher.file_name().unwrap().to_string_lossy().contains("qemu");

    let board = Board::empty();
    board.write("proc/cpuinfo", "model name : QEMU Virtual CPU version 2.5+\nflags : hypervisor\n");
    assert_eq!(read(&board).host().emulated, is_translated);
    board.property("compatible", "arm,vexpress,v2p-ca9\0arm,vexpress\0");
    assert_eq!(read(&board).host().emulated, is_translated);
    board.property("virtio_mmio@10013000/compatible", "virtio,mmio\0");
    assert!(read(&board).host().emulated);
}

#[test]
fn free_memory_on_linux_3_13_counts_the_page_cache() {
    let board = Board::empty();
    assert_eq!(read(&board).available_bytes(), None);
    board
        .write("proc/meminfo", "MemFree: 1000 kB\nBuffers: 10 kB\nCached: 300 kB\nShmem: 100 kB\n");
    assert_eq!(read(&board).available_bytes(), Some(1210 * KIB));
    assert_eq!(read(&board).default_cma_bytes(), None);
}

#[test]
fn the_tightest_cgroup_limits_free_memory() {
    let board = Board::new();
    board
        .write("proc/self/cgroup", "0::/outer/inner\n")
        .write("sys/fs/cgroup/outer/inner/memory.max", "max\n")
        .write("sys/fs/cgroup/outer/memory.max", "9000\n")
        .write("sys/fs/cgroup/outer/memory.current", "5000\n")
        .write("sys/fs/cgroup/outer/memory.stat", "anon 4000\ninactive_file 700\n");
    assert_eq!(read(&board).available_bytes(), Some(4700));
    board
        .write("proc/self/cgroup", "4:cpu,memory:/not/mounted/here\n")
        .write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n")
        .write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    assert_eq!(read(&board).available_bytes(), Some(2000));
}

fn add_card(board: &Board, address: &str, vendor: &str, class: &str) {
    let folder = format!("sys/devices/port/{address}");
    for (name, value) in [
        ("vendor", vendor),
        ("class", class),
        ("max_link_speed", "16.0 GT/s PCIe"),
        ("max_link_width", "16"),
        ("../max_link_speed", "8 GT/s"),
        ("../max_link_width", "16"),
    ] {
        board.write(&format!("{folder}/{name}"), value);
    }
    std::fs::create_dir_all(board.path("sys/bus/pci/devices")).unwrap();
    symlink(board.path(&folder), board.path(&format!("sys/bus/pci/devices/{address}"))).unwrap();
}

#[test]
fn a_link_is_as_fast_as_its_slower_end() {
    let board = Board::empty();
    add_card(&board, "0000:02:00.0", "0x1a03", "0x030000");
    add_card(&board, "0000:3b:00.0", "0x10ee", "0x120000");
    add_card(&board, "0000:3b:00.1", "0x10ee", "0x120000");
    let (rate, source) = read(&board).link_ceiling(None).unwrap();
    assert_eq!((rate / 1e6).round(), 15_754.0, "{source}");

    add_card(&board, "0000:5e:00.0", "0x10de", "0x030200");
    assert_eq!(read(&board).link_ceiling(None), None);
    assert_eq!(read(&board).link_ceiling(Some("0000:5E:00.0")).unwrap().0, rate);
}

#[test]
fn each_mem_argument_keeps_one_range_counted_from_the_start_of_ram() {
    let board = Board::new();
    board
        .cells("#address-cells", &[2])
        .cells("memory@0/reg", &[0, 0x6000_0000, 0x4000_0000])
        .write("proc/cmdline", "mem=256M mem=256M@0x80000000\n");
    let cut = [0x7000_0000, 0x9000_0000].map(|start| Span::new(start, 256 * MIB).unwrap());
    assert_eq!(read(&board).layout().cut_off, cut);
}

#[test]
fn on_chip_ram_in_the_memory_node_proves_no_more_ddr() {
    let board = Board::new();
    board
        .named("Ours", "altr,socfpga-cyclone5-socdk altr,socfpga-cyclone5")
        .cells("memory@0/reg", &[0xffff_0000, 0x1_0000, 0, 0x2000_0000]);
    assert_eq!(read(&board).layout().ddr, [Span::new(0, 512 * MIB).unwrap()]);
}

#[test]
fn finds_who_holds_the_fpga() {
    let board = Board::new();
    assert!(!read(&board).has_fpga_driver());
    board.write("dev/acl0", "").write("proc/4194305/comm", "host\n").write("proc/4194305/fd/0", "");
    assert_eq!(read(&board).fpga_device_holder(), None);
    symlink("/dev/acl0", board.path("proc/4194305/fd/3")).unwrap();
    assert_eq!(read(&board).fpga_device_holder().as_deref(), Some("host (pid 4194305)"));
}

#[test]
fn the_vendors_libraries_load_with_the_board_library_before_the_runtime() {
    let sdk = Board::empty();
    let order = [
        "host/arm32/lib/libelf.so.0",
        "board/c5soc/arm32/lib/libalterammdpcie.so",
        "host/arm32/lib/libalterahalmmd.so",
        "host/arm32/lib/libalteracl.so",
    ];
    for library in order {
        sdk.write(library, "");
    }
    let found = vendor::libraries(Some(&sdk.path(order[3]))).unwrap();
    assert_eq!(found[0], Path::new("libstdc++.so.6"));
    assert_eq!(found[1..], order.map(|library| sdk.path(library)));
    assert_eq!(vendor::libraries(Some(Path::new("libOpenCL.so.1"))), None);
}

#[test]
fn the_last_of_roots_scripts_that_names_a_real_runtime_chooses_it() {
    let root = tempfile::tempdir().unwrap();
    let put = |path: &str, text: &str| {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    for version in ["14", "16", "19"] {
        put(&format!("home/root/rte{version}/host/arm32/lib/libalteracl.so"), "");
    }
    let chosen = || vendor::setup_in_scripts(root.path()).map(|setup| setup.runtime);
    assert_eq!(chosen(), None);
    for version in ["14", "16", "17"] {
        put(
            &format!("home/root/init_opencl_{version}.sh"),
            &format!("ALTERAOCLSDKROOT=~/rte{version}"),
        );
    }
    assert_eq!(chosen(), Some(root.path().join("home/root/rte16")));
    put("home/root/.profile", "export INTELFPGAOCLSDKROOT=$HOME/rte14");
    assert_eq!(chosen(), Some(root.path().join("home/root/rte14")));
}
