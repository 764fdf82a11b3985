//! `socmem fix-driver`, with no file of a package at hand. tests/board has it build a module.

mod common;

use std::fs;

use common::{Sandbox, exits, stderr};

#[test]
fn it_finds_the_mapping_and_then_asks_for_a_kernel() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("driver")).unwrap();
    sandbox.write("driver/Makefile", "");
    let refusal = |source| {
        sandbox.write("driver/aclsoc.c", source);
        stderr(&exits(&mut sandbox.socmem("fix-driver --kernel no-tree driver"), 2))
    };
    assert!(refusal("int main;").contains("not a driver that I recognise"));
    let message = refusal(include_str!("board/driver/aclsoc.c"));
    assert!(message.contains("no-tree is not a configured kernel tree"), "{message}");
}

#[test]
fn undo_puts_the_old_source_back() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("driver/before-socmem")).unwrap();
    sandbox.write("driver/before-socmem/aclsoc.c", "old");
    let source = sandbox.write("driver/aclsoc.c", "new");
    exits(&mut sandbox.socmem("fix-driver --undo driver"), 0);
    assert_eq!(fs::read_to_string(source).unwrap(), "old");
}
