//! Where `boost --print-env` keeps the layer: only where any service can read and trust it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;

use nix::unistd::geteuid;

use crate::common::{Sandbox, exits, stderr, stdout};

fn print_env(sandbox: &Sandbox, cache: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "umask 077; exec \"$0\" boost --print-env", env!("CARGO_BIN_EXE_socmem")]);
    command.env("SOCMEM_ROOT", sandbox.path("")).env("XDG_CACHE_HOME", sandbox.path(cache));
    command
}

fn printed_layer(command: &mut Command) -> PathBuf {
    let lines = stdout(&exits(command, 0));
    lines.lines().find_map(|line| line.strip_prefix("LD_PRELOAD=")).unwrap().into()
}

#[test]
fn everyone_can_read_the_layer_whatever_the_umask() {
    let sandbox = Sandbox::new();
    let layer = printed_layer(&mut print_env(&sandbox, "home/cache"));
    let folder = if geteuid().is_root() { "var/cache/socmem" } else { "home/cache/socmem" };
    assert_eq!(layer.parent().unwrap(), sandbox.path(folder));
    let modes = layer.ancestors().take(4).map(|it| fs::metadata(it).unwrap().mode() & 0o777);
    assert_eq!(Vec::from_iter(modes), [0o644, 0o755, 0o755, 0o755]);
}

#[test]
fn a_damaged_layer_is_replaced() {
    let sandbox = Sandbox::new();
    let layer = printed_layer(&mut print_env(&sandbox, "cache"));
    let whole = fs::read(&layer).unwrap();
    fs::write(&layer, &whole[..100]).unwrap();
    assert!(fs::read(printed_layer(&mut print_env(&sandbox, "cache"))).unwrap() == whole);
}

#[test]
fn refuses_a_folder_that_is_temporary_private_or_open_to_all() {
    let sandbox = Sandbox::new();
    // So that root too has to fall back on XDG_CACHE_HOME.
    sandbox.write("var/cache", "");
    for (folder, mode, cause) in [
        ("tmp", 0o755, "a temporary folder"),
        ("private", 0o700, "other users cannot enter"),
        ("open", 0o777, "another user could change"),
    ] {
        fs::create_dir_all(sandbox.path(folder).join("cache")).unwrap();
        fs::set_permissions(sandbox.path(folder).join("cache"), Permissions::from_mode(0o755))
            .unwrap();
        fs::set_permissions(sandbox.path(folder), Permissions::from_mode(mode)).unwrap();
        std::os::unix::fs::symlink(folder, sandbox.path(&format!("link-{folder}"))).unwrap();
        for cache in [format!("{folder}/cache"), format!("link-{folder}/cache")] {
            let output = exits(&mut print_env(&sandbox, &cache), 1);
            let said = stderr(&output);
            assert!(said.contains(cause) && said.contains("set XDG_CACHE_HOME"), "{said}");
            assert_eq!(stdout(&output), "");
        }
    }
}
