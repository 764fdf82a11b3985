//! What a run leaves in the caches, going by its system calls: no emulator has a cache to look at.

mod common;
#[path = "../src/library/system/made_up.rs"]
mod made_up;

use std::process::Command;

use made_up::{Board, DMA_BUFFER};

/// The `calls` that a run on one region makes, a line each.
fn traced(board: &Board, keys: &str, calls: &str) -> Vec<String> {
    board.write("bench.toml", format!("[[region]]\nname = 'r'\nscratch = true\n{keys}"));
    let mut strace = Command::new("strace");
    strace.args(["-fy", "-ocalls", &format!("-etrace={calls}"), env!("CARGO_BIN_EXE_socmem")]);
    strace.args("bench copy --memory r --size 64K --config bench.toml".split(' '));
    common::exits(strace.env("SOCMEM_ROOT", board.root()).current_dir(board.root()), 0);
    std::fs::read_to_string(board.path("calls")).unwrap().lines().map(String::from).collect()
}

#[test]
fn a_cached_u_dma_buf_is_emptied_at_open_and_close_by_one_call_a_sync() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000).write(&format!("{DMA_BUFFER}/driver_version"), "4.5.2\n");
    let calls = traced(&board, "path = '/dev/udmabuf0'\nmappings = ['cached']", "pwrite64,flock");
    let syncs: Vec<_> = calls.iter().filter(|call| call.contains(DMA_BUFFER)).collect();
    assert!(syncs.len() > 4 && syncs.iter().all(|call| call.contains("/sync_for_")), "{syncs:#?}");
    for pair in [&syncs[..2], &syncs[syncs.len() - 2..]] {
        assert!(pair[0].contains(r#"sync_for_device>, "0x0000000000100005"#), "{pair:#?}");
        assert!(pair[1].contains(r#"sync_for_cpu>, "0x0000000000100009"#), "{pair:#?}");
    }
}

#[test]
fn closing_cached_dev_mem_visits_every_core_and_then_frees_the_thread() {
    let moves = |mapping: &str| {
        let keys = format!(
            "path = '/dev/mem'\naddress = 0x3000_0000\nsize = '64K'\nmappings = ['{mapping}']"
        );
        let mut calls = traced(&Board::with_hole(), &keys, "sched_setaffinity");
        calls.retain(|call| call.ends_with("= 0"));
        calls
    };
    assert_eq!(moves("sync"), [""; 0]);
    let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let cores = (0..nix::sched::CpuSet::count()).filter(|&core| allowed.is_set(core).unwrap());
    let (cores, moves) = (Vec::from_iter(cores.map(|core| core.to_string())), moves("plain"));
    for core in &cores {
        assert!(moves.iter().any(|call| call.contains(&format!("[{core}]"))), "{moves:#?}");
    }
    assert!(moves.last().unwrap().contains(&format!("[{}]", cores.join(" "))), "{moves:#?}");
}
