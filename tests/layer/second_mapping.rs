//! When `boost` maps a buffer again. Only a virtual board's page tables can show the mappings' types.

use std::sync::LazyLock;

use crate::common::program::Program;
use crate::common::{exits, stdout};
use crate::devices::{board, on};
use crate::made_up::Board;
use crate::{report, under};

static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::alone("cc -O1", "tests/layer/second_mapping.c", ""));

/// How many writable mappings the layer had at the end, and the report's notes.
fn boost(board: &Board, arguments: &str) -> (usize, String) {
    let mut command = on(board, under("boost", &PROGRAM.path()), &format!("{arguments} list"));
    let output = exits(command.env("SOCMEM_BOOST_FROM", "256"), 0);
    (stdout(&output).matches("other rw").count(), report(&output)["notes"].to_string())
}

#[test]
fn it_ends_when_the_programs_mapping_changes_and_the_mode_is_restored() {
    let board = board();
    assert_eq!(boost(&board, "dev/udmabuf0 put look get").0, 1);
    assert_eq!(board.attribute("sync_mode"), "1");
    for change in ["protect", "unmap_end", "replace", "move"] {
        assert_eq!(
            boost(&board, &format!("dev/udmabuf0 put {change} put look get")).0,
            0,
            "{change}"
        );
    }
    assert_eq!(boost(board.uiomem(0x3800_0000), "dev/uiomem0 put look get").0, 1);
}

#[test]
fn it_is_not_made_where_that_is_not_known_to_be_safe() {
    let refused = |board: &Board, path: &str, cause: &str| {
        let (count, notes) = boost(board, &format!("{path} put look get"));
        assert!(count == 0 && notes.contains(cause), "{count} {notes}");
    };
    refused(
        board().write("etc/socmem/socmem.toml", "[opencl]\nremap = false"),
        "dev/udmabuf0",
        "remap = false",
    );
    refused(
        board().write("sys/class/u-dma-buf/udmabuf0/dma_coherent", "1\n"),
        "dev/udmabuf0",
        "[]",
    );
    refused(board().uiomem(0xc000_0000), "dev/uiomem0", "not known to lie in the DDR");
    let shared = board();
    let _open = std::fs::File::open(shared.path("dev/udmabuf0")).unwrap();
    refused(&shared, "dev/udmabuf0", "has it open too");
}
