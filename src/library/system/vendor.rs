//! Finds Altera's or Intel's OpenCL runtime for the SoC, 14.0 to 19.1, without loading it.

use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use serde::{Deserialize, Serialize};

use super::System;
use super::start_scripts::{PACKAGE_VARIABLE, ROOT_VARIABLES, Setup};

const OPENCL_LIBRARY: &str = "libalteracl.so";
const HOST_LIBRARIES: &str = "host/arm32/lib";
/// Only root's scripts count, since the daemon runs as root.
const ROOTS_HOMES: [&str; 2] = ["root", "home/root"];
/// Where users unpack the runtime. A daemon has no shell's variables to say so.
const USUAL_PARENTS: [&str; 4] = ["/opt", "/home/root", "/root", "/usr/local"];
const ICD_REGISTRY: &str = "/etc/OpenCL/vendors";
const IMAGE_FOLDER: &str = "/usr/share/socmem";

/// The system may supply these, or the runtime may not need them.
const SYSTEM_LIBRARIES: [&str; 2] = ["libstdc++.so.6", "libelf.so.0"];
/// The board library (MMD), by its names from 17.1 and before.
const BOARD_LIBRARIES: [&str; 2] = ["libintel_soc32_mmd.so", "libalterammdpcie.so"];

/// The driver's module in a board package, from 17.1 and before.
const MODULES: [&str; 2] = ["arm32/driver/aclsoc_drv.ko", "driver/aclsoc_drv.ko"];
/// The shell variables of socmem's service.
pub const SERVICE_ENVIRONMENT: &str = "/etc/socmem/environment";

/// What a machine has of OpenCL.
#[derive(Default, Serialize, Deserialize)]
pub struct Installation {
    /// Altera's OpenCL library, if it is there.
    pub runtime: Option<PathBuf>,
    pub board_library: Option<PathBuf>,
    /// The driver's module, in the board package.
    pub module: Option<PathBuf>,
    /// Some other runtime is configured, or registered with the system's loader.
    pub has_other_runtime: bool,
    pub missing_library: Option<PathBuf>,
    pub images: Vec<PathBuf>,
    pub missing_images: Vec<PathBuf>,
}

impl System {
    /// `None` for a tree that was copied by hand: libraries and images are not in it.
    pub fn installation(&self, library: Option<&Path>, images: &[PathBuf]) -> Option<Installation> {
        let look = || (!self.files.is_saved()).then(|| Installation::find(library, images));
        self.files.observe("OpenCL", look)
    }

    /// Only Altera's own kernels have it. Altera's runtime reprograms the FPGA through it.
    pub fn has_fpga_loader(&self) -> bool {
        self.files.observe("/dev/fpga0 exists", || self.files.root().join("dev/fpga0").exists())
    }

    /// The module that socmem's service loads at each start, as the user spelled it.
    pub fn service_driver(&self) -> Option<String> {
        self.files.observe("SOCMEM_DRIVER", || {
            let text =
                fs::read_to_string(self.files.root().join(&SERVICE_ENVIRONMENT[1..])).ok()?;
            let lines = text.lines().map(|line| line.trim().trim_start_matches("export "));
            let value = lines.rev().find_map(|line| line.strip_prefix("SOCMEM_DRIVER="))?;
            Some(value.trim_matches(['"', '\'']).to_owned())
        })
    }
}

impl Installation {
    fn find(library: Option<&Path>, images: &[PathBuf]) -> Self {
        let runtime = opencl_library(library).filter(|path| path.is_file());
        let board_library = runtime.as_deref().and_then(board_library);
        let package = board_library.as_deref().and_then(|path| path.ancestors().nth(3));
        let modules = package.into_iter().flat_map(|package| MODULES.map(|it| package.join(it)));
        let is_registered = !registered_runtimes().is_empty();
        let is_missing = |path: &&Path| path.components().count() > 1 && !path.is_file();
        let images = if images.is_empty() { installed_images() } else { images.to_vec() };
        let (images, missing_images) = images.into_iter().partition(|path| path.is_file());
        Self {
            module: modules.filter_map(|path| fs::canonicalize(path).ok()).next(),
            has_other_runtime: library.map_or(is_registered, |path| !is_alteras(path)),
            missing_library: library.filter(is_missing).map(Path::to_owned),
            runtime,
            board_library,
            images,
            missing_images,
        }
    }
}

/// What to `dlopen`, in order. The runtime finds the board library through weak symbols, so the
/// OpenCL library comes last. A bare name is a system library that may be absent.
///
/// `None` if there is no runtime of Altera's, or if `configured` is some other OpenCL library.
pub fn libraries(configured: Option<&Path>) -> Option<Vec<PathBuf>> {
    let opencl = opencl_library(configured)?;
    let folders = library_folders(&opencl);
    let find = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|it| it.is_file());
    let mut order = Vec::from(SYSTEM_LIBRARIES.map(|name| find(name).unwrap_or(name.into())));
    order.extend(find("libacl_emulator_kernel_rt.so"));
    order.extend(board_library(&opencl));
    order.extend(find("libalterahalmmd.so"));
    order.push(opencl);
    Some(order)
}

/// Each entry that the system's OpenCL loader reads, and the library that it names.
pub fn registered_runtimes() -> Vec<(PathBuf, PathBuf)> {
    let registry = variable("OCL_ICD_VENDORS").unwrap_or_else(|| ICD_REGISTRY.into());
    let is_entry = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "icd");
    let entries = match registry {
        folder if folder.is_dir() => children(&folder),
        entry if is_entry(&entry) => vec![Path::new(ICD_REGISTRY).join(&entry), entry],
        library if library.is_file() => return vec![("OCL_ICD_VENDORS".into(), library)],
        _ => Vec::new(),
    };
    let named = |entry: PathBuf| {
        let library = fs::read_to_string(&entry).ok()?.trim().into();
        Some((entry, library))
    };
    entries.into_iter().filter(is_entry).filter_map(named).collect()
}

pub fn installed_images() -> Vec<PathBuf> {
    let is_image = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "aocx");
    children(Path::new(IMAGE_FOLDER)).into_iter().filter(is_image).collect()
}

/// The runtime that the search finds.
pub fn found_setup() -> Option<Setup> {
    let runtime = runtime_root(&opencl_library(None)?)?.to_owned();
    Some(scripts_setup_of(&runtime).unwrap_or(Setup { runtime, ..Setup::default() }))
}

fn scripts_setup_of(runtime: &Path) -> Option<Setup> {
    setup_in_scripts(Path::new("/")).filter(|setup| setup.runtime == runtime)
}

/// From the first script under `root` that names a runtime which is there.
pub(super) fn setup_in_scripts(root: &Path) -> Option<Setup> {
    let scripts_in = |folder: &Path, start: &str| {
        let is_script = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(start) && name.ends_with(".sh")
        };
        Vec::from_iter(children(folder).into_iter().filter(is_script))
    };
    ROOTS_HOMES.iter().map(|home| root.join(home)).find_map(|home| {
        let mut scripts = vec![home.join(".profile"), home.join(".bashrc")];
        scripts.extend(scripts_in(&home, "init_opencl").into_iter().rev());
        scripts.push(root.join("etc/profile"));
        scripts.extend(scripts_in(&root.join("etc/profile.d"), ""));
        let texts = scripts.iter().filter(|it| it.is_file()).filter_map(|it| fs::read(it).ok());
        let mut setups =
            texts.filter_map(|it| Setup::in_script(&String::from_utf8_lossy(&it), &home));
        setups.find(|setup| setup.runtime.join(HOST_LIBRARIES).join(OPENCL_LIBRARY).is_file())
    })
}

fn opencl_library(configured: Option<&Path>) -> Option<PathBuf> {
    match configured {
        Some(path) if !is_alteras(path) => None,
        // A bare name is searched for, as the loader would.
        Some(path) if path.components().count() > 1 => Some(path.to_owned()),
        _ => candidate_folders().map(|folder| folder.join(OPENCL_LIBRARY)).find(|it| it.is_file()),
    }
}

fn board_library(opencl: &Path) -> Option<PathBuf> {
    let folders = library_folders(opencl);
    let paths = folders.iter().flat_map(|folder| BOARD_LIBRARIES.map(|name| folder.join(name)));
    paths.into_iter().find(|path| path.is_file())
}

/// The runtime's top folder, if the library lies where Altera puts it.
fn runtime_root(opencl: &Path) -> Option<&Path> {
    opencl.parent().filter(|folder| folder.ends_with(HOST_LIBRARIES))?.ancestors().nth(3)
}

fn is_alteras(library: &Path) -> bool {
    let named_so = |path: &Path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(OPENCL_LIBRARY))
    };
    named_so(library) || fs::canonicalize(library).is_ok_and(|target| named_so(&target))
}

/// The environment's choice first; then that of root's scripts; then the usual places, the last name
/// (the newest) first; then one folder deeper.
fn candidate_folders() -> impl Iterator<Item = PathBuf> {
    let named = ROOT_VARIABLES.into_iter().filter_map(variable);
    let below = |folder: PathBuf| children(&folder).into_iter().rev();
    let unpacked = move || USUAL_PARENTS.into_iter().map(PathBuf::from).flat_map(below);
    let unpacked = unpacked().chain(unpacked().flat_map(below));
    let in_root = |root: PathBuf| root.join(HOST_LIBRARIES);
    let scripted = iter::once_with(|| setup_in_scripts(Path::new("/"))).flatten();
    let found = scripted.map(|setup| setup.runtime).chain(unpacked);
    named.map(in_root).chain(loader_path()).chain(found.map(in_root))
}

/// Where the libraries that go with `opencl` may be, the user's choice of board package first.
fn library_folders(opencl: &Path) -> Vec<PathBuf> {
    let boards = runtime_root(opencl).map(|root| root.join("board"));
    let bundled = boards.iter().flat_map(|all| [vec![all.join("c5soc")], children(all)].concat());
    let scripted = || scripts_setup_of(runtime_root(opencl)?)?.board_package;
    let packages = variable(PACKAGE_VARIABLE).or_else(scripted).into_iter().chain(bundled);
    let mut folders: Vec<PathBuf> = packages.map(|package| package.join("arm32/lib")).collect();
    folders.extend(opencl.parent().map(Path::to_owned));
    folders.extend(loader_path());
    folders
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn loader_path() -> Vec<PathBuf> {
    let folders = variable("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&folders).filter(|folder| folder.is_absolute()).collect()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort_by(Ord::cmp);
    paths
}
