//! Gives the C library its SONAME, and builds the layer that `trace` and `boost` preload.
//!
//! The layer is this crate again, without the command. A second cargo builds it, since `cargo
//! install` takes only programs, and the binary has to carry it.

use std::env;
use std::path::{Path, PathBuf};

const SONAME: &str = "libsocmem.so.0";
const IS_LAYER: &str = "SOCMEM_BUILDING_LAYER";

fn main() {
    println!("cargo::rerun-if-env-changed={IS_LAYER}");
    if env::var_os(IS_LAYER).is_some() {
        println!("cargo::rustc-cfg=layer");
        // A loader may unload a layer, whose threads and callbacks would then outlive their code.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
        return;
    }
    // Not `rustc-cdylib-link-arg`, which would also rename the libraries of crates that use this one.
    println!("cargo::rustc-link-arg=-Wl,-soname,{SONAME}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    if let Some(products) = out.ancestors().nth(3) {
        link_soname(products);
    }
    #[cfg(feature = "command")]
    layer::pack(&out).expect("cannot build the layer");
}

/// A program that is linked to the library where cargo left it asks for it by that name.
fn link_soname(products: &Path) {
    for folder in [products, &products.join("deps")] {
        // It is there already, or cargo has laid its folders out in another way.
        let _ = std::os::unix::fs::symlink("libsocmem.so", folder.join(SONAME));
    }
}

#[cfg(feature = "command")]
mod layer {
    use std::fs::{self, File};
    use std::io::{self, Write};
    use std::path::Path;
    use std::process::Command;

    use flate2::Compression;
    use flate2::write::GzEncoder;

    pub fn pack(out: &Path) -> io::Result<()> {
        // A crate that only depends on this one never builds the binary.
        let is_wanted = option_env!("CARGO_PRIMARY_PACKAGE").is_some();
        let layer = if is_wanted { build(out)? } else { Vec::new() };
        let mut packed =
            GzEncoder::new(File::create(out.join("layer.so.gz"))?, Compression::best());
        packed.write_all(&layer)?;
        packed.try_finish()
    }

    fn build(out: &Path) -> io::Result<Vec<u8>> {
        let variable = |name| std::env::var(name).map_err(io::Error::other);
        let target = variable("TARGET")?;
        // One folder for all profiles and targets, so that its dependencies are built once.
        let depth =
            if out.ancestors().nth(4).is_some_and(|it| it.ends_with(&target)) { 5 } else { 4 };
        let folder = out.ancestors().nth(depth).unwrap_or(out).join("layer");
        let profile = if variable("PROFILE")? == "release" { "layer" } else { "layer-checked" };
        let mut cargo = Command::new(variable("CARGO")?);
        cargo.args("rustc --locked --lib --no-default-features --crate-type cdylib".split(' '));
        cargo.args(["--profile", profile, "--target", &target, "--target-dir"]).arg(&folder);
        if let Ok(linker) = variable("RUSTC_LINKER") {
            cargo.args(["--config", &format!("target.{target}.linker={linker:?}")]);
        }
        // A hook finds its caller by the frame pointer.
        cargo.args(["--", "-C", "force-frame-pointers=yes"]);
        cargo.env(super::IS_LAYER, "1").env_remove("RUSTC_WORKSPACE_WRAPPER");
        if !cargo.stdout(io::stderr()).status()?.success() {
            return Err(io::Error::other("cargo failed, for the reason above"));
        }
        // cargo lists the files that it built from, with a backslash before each space in a name.
        let layer = folder.join(target).join(profile).join("libsocmem.so");
        let listed = fs::read_to_string(layer.with_extension("d"))?.replace("\\ ", "\0");
        for source in listed.split_whitespace().skip(1).chain(["Cargo.toml", "Cargo.lock"]) {
            println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
        }
        fs::read(layer)
    }
}
