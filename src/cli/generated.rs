//! The man page, the completions, and the lists in the reference. They are kept in the repository,
//! so that a package for a board needs no second build for this machine.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::Cli;
use crate::system::{self, Chip};

#[track_caller]
fn assert_is_current(file: &str, fresh: &[u8]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("SOCMEM_UPDATE").is_some() {
        fs::write(&path, fresh).unwrap();
    }
    let fix = "run SOCMEM_UPDATE=1 cargo test --lib generated";
    assert!(fs::read(path).unwrap() == fresh, "{file} is out of date; {fix}");
}

fn shown(command: &clap::Command) -> impl Iterator<Item = &clap::Command> {
    command.get_subcommands().filter(|each| !each.is_hide_set())
}

/// One page, with a section for each command.
fn write_man_page(command: &clap::Command, page: &mut impl Write) -> io::Result<()> {
    let man = Man::new(command.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    for subcommand in shown(command) {
        let man = Man::new(subcommand.clone());
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        writeln!(page, ".SH \"SOCMEM {}\"", subcommand.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    page.write_all(include_bytes!("../../board/package/manual-end.roff"))
}

#[test]
fn the_man_page_and_the_completions_are_current() {
    let mut command = Cli::command().disable_help_subcommand(true);
    let files =
        [(Shell::Bash, "socmem.bash"), (Shell::Zsh, "_socmem"), (Shell::Fish, "socmem.fish")];
    for (shell, name) in files {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "socmem", &mut script);
        assert_is_current(&format!("board/package/generated/{name}"), &script);
    }
    let mut page = Vec::new();
    write_man_page(&command, &mut page).unwrap();
    assert_is_current("board/package/generated/socmem.1", &page);
}

#[test]
fn the_references_lists_are_current() {
    let quoted = |names: &mut dyn Iterator<Item = &str>| {
        Vec::from_iter(names.map(|it| format!("`{it}`"))).join(", ")
    };
    let command = Cli::command();
    let commands =
        shown(&command).map(|it| format!("- `{}`: {}.\n", it.get_name(), it.get_about().unwrap()));
    let chips = Chip::all().iter().map(|chip| {
        let bridges = quoted(&mut chip.bridges.keys().map(String::as_str));
        format!("- {} ({bridges}): {}.\n", chip.name, chip.coherent_port)
    });
    let profiles = quoted(&mut system::profile_names().into_iter());
    let lists = [
        ("commands", commands.collect()),
        ("chips", chips.collect()),
        ("profiles", format!("The boards with a profile are {profiles}.\n")),
    ];
    let mut page = include_str!("../../docs/reference.md").to_owned();
    for (name, list) in lists {
        let mark = format!("<!-- generated: {name} -->\n");
        let start = page.find(&mark).unwrap() + mark.len();
        page.replace_range(start..start + page[start..].find("<!-- end -->").unwrap(), &list);
    }
    assert_is_current("docs/reference.md", page.as_bytes());
}
