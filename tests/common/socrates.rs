//! A made-up Socrates II with Altera's runtime, whose buffers can be seen through /dev/mem.
//!
//! One plain file is both /dev/acl0 and /dev/mem, so an offset in it is a physical address.

// Each test binary uses its own share.
#![allow(dead_code)]

use std::fs;
use std::process::Command;

use crate::common::program::Program;
use crate::made_up::Board;
use crate::stand_in::StandIn;

/// What lies in RAM before the driver's first buffer.
pub static OTHERS: [u8; 1 << 16] = [0x77; 1 << 16];

pub struct Socrates {
    pub board: Board,
    pub runtime: StandIn,
    driver: Program,
}

impl Socrates {
    pub fn with(runtime: StandIn) -> Self {
        let board = Board::new();
        board.write("dev/mem", OTHERS).write("proc/modules", "aclsoc_drv 16384 0 - Live 0x0\n");
        fs::hard_link(board.path("dev/mem"), board.path("dev/acl0")).unwrap();
        let runtime = runtime.set("DRIVER", board.path("dev/acl0").display());
        Self { board, runtime, driver: Program::preload("tests/stand_in/driver/ask.c") }
    }

    pub fn apply(&self, command: Command) -> Command {
        let mut command = self.runtime.apply(command);
        command.env("SOCMEM_ROOT", self.board.root()).current_dir(self.board.root());
        command.env("LD_PRELOAD", self.driver.path());
        command
    }

    pub fn socmem(&self, arguments: &str) -> Command {
        let mut command = self.apply(Command::new(env!("CARGO_BIN_EXE_socmem")));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn was_asked(&self) -> bool {
        self.board.path("asked").exists()
    }
}
