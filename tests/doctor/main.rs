//! `socmem doctor`, on made-up boards.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../src/library/system/made_up.rs"]
mod made_up;

mod booting;
mod chips;
mod machine;
mod machines;
mod owners;
mod pools;
mod ranges;
mod registers;
mod reservations;
mod trees;

use std::process::Command;

use made_up::Board;
use serde_json::Value;

fn socmem(board: &Board, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_socmem"));
    command.args(arguments.split_whitespace()).current_dir(board.root());
    command.env_clear().env("SOCMEM_ROOT", board.root());
    command
}

fn configure(board: &Board, text: &str) {
    board.write("etc/socmem/socmem.toml", text);
}

fn dev_mem(address: u64) -> String {
    format!("[[region]]\nname = 'share'\npath = '/dev/mem'\naddress = {address}\nsize = '16M'\n")
}

#[derive(Debug, PartialEq)]
struct Findings(Vec<Value>);

impl Findings {
    #[track_caller]
    fn of(command: &mut Command, status: i32) -> Self {
        Self(common::json(command, status)["findings"].as_array().unwrap().clone())
    }

    fn find(&self, id: &str) -> Option<&Value> {
        self.0.iter().find(|finding| finding["id"] == id)
    }

    #[track_caller]
    fn text(&self, id: &str, field: &str) -> &str {
        let finding = self.find(id).unwrap_or_else(|| panic!("no {id} in {self:#?}"));
        finding[field].as_str().unwrap()
    }

    #[track_caller]
    fn says(&self, id: &str, field: &str, part: &str) -> &Self {
        let text = self.text(id, field);
        assert!(text.contains(part), "{id}'s {field} lacks {part:?}:\n{text}");
        self
    }

    /// The ids of warnings and errors.
    fn alarms(&self) -> Vec<&str> {
        let alarms = self.0.iter().filter(|finding| finding["severity"] != "info");
        alarms.map(|finding| finding["id"].as_str().unwrap()).collect()
    }
}

/// The board as a running machine.
#[track_caller]
fn doctor(board: &Board, status: i32) -> Findings {
    Findings::of(&mut socmem(board, "doctor"), status)
}

/// The board as a tree that someone sent in.
#[track_caller]
fn doctor_of_tree(board: &Board, status: i32) -> Findings {
    Findings::of(socmem(&Board::empty(), "doctor --root").arg(board.root()), status)
}
