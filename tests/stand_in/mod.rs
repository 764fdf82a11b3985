//! Builds the stand-in OpenCL library, and points a command at it. README.md has its switches.

// Each test binary uses its own share of these helpers.
#![allow(dead_code)]

use std::fmt::Display;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

/// A design with none of socmem's kernels.
pub const USERS_DESIGN: &str = "__kernel void filter(__global int *out) { *out = 1; }";

const RUNTIME: &str = "host/arm32/lib/libalteracl.so";
const BOARD: &str = "board/c5soc";

static BUILT: LazyLock<PathBuf> = LazyLock::new(build);

pub struct StandIn {
    library: PathBuf,
    environment: Vec<(String, String)>,
    scratch: TempDir,
}

impl StandIn {
    /// PoCL under its own name, found as libOpenCL.so.1.
    pub fn generic() -> Self {
        Self::new(BUILT.join("libOpenCL.so.1")).with("LD_LIBRARY_PATH", BUILT.display())
    }

    /// The Altera SDK for OpenCL 16.0 on a DE1-SoC.
    pub fn altera() -> Self {
        Self::vendor("altera", "ALTERAOCLSDKROOT")
    }

    /// The Intel FPGA SDK for OpenCL 18.1 on a DE1-SoC.
    pub fn intel() -> Self {
        Self::vendor("intel", "INTELFPGAOCLSDKROOT")
    }

    fn vendor(folder: &str, root_variable: &str) -> Self {
        let root = BUILT.join(folder);
        Self::new(root.join(RUNTIME))
            .with(root_variable, root.display())
            .with("AOCL_BOARD_PACKAGE_ROOT", root.join(BOARD).display())
    }

    fn new(library: PathBuf) -> Self {
        let scratch = TempDir::new().unwrap();
        let (log, design) = (scratch.path().join("log"), scratch.path().join("design.cl"));
        Self { library, environment: Vec::new(), scratch }
            .set("LOG", log.display())
            .set("DESIGN", design.display())
    }

    fn with(mut self, variable: &str, value: impl Display) -> Self {
        self.environment.push((variable.to_owned(), value.to_string()));
        self
    }

    /// Sets a switch, named without its `STAND_IN_`.
    pub fn set(self, switch: &str, value: impl Display) -> Self {
        self.with(&format!("STAND_IN_{switch}"), value)
    }

    /// Puts a design, as OpenCL source, in the FPGA.
    pub fn with_design(self, source: &str) -> Self {
        fs::write(self.scratch.path().join("design.cl"), source).unwrap();
        self
    }

    /// Makes socmem find this runtime unasked.
    pub fn apply(&self, mut command: Command) -> Command {
        command.envs(self.environment.iter().cloned());
        command
    }

    /// For `--opencl-library`, or the configuration.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// What a C program links to, for Altera's runtime: the board library first.
    pub fn link_arguments(&self) -> String {
        let board = self.library.ancestors().nth(4).unwrap().join(BOARD).join("arm32/lib");
        let mmd = fs::read_dir(board).unwrap().next().unwrap().unwrap().path();
        format!("-Wl,--no-as-needed {} {}", mmd.display(), self.library.display())
    }

    /// The rest of each log line that starts with `word`.
    pub fn logged(&self, word: &str) -> Vec<String> {
        let log = fs::read_to_string(self.scratch.path().join("log")).unwrap_or_default();
        log.lines().filter_map(|line| Some(line.strip_prefix(word)?.trim().to_owned())).collect()
    }

    /// The most bytes that one process held in buffers.
    pub fn peak_bytes(&self) -> u64 {
        self.logged("peak").iter().map(|bytes| bytes.parse().unwrap()).max().unwrap_or(0)
    }
}

/// The folder is named after the sources and appears whole, so test processes can share it.
fn build() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stand_in");
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.is_file());
    files.sort();
    let mut hasher = DefaultHasher::new();
    files.iter().for_each(|file| fs::read(file).unwrap().hash(&mut hasher));
    let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let built = parent.join(format!("stand-in-{:x}", hasher.finish()));
    if built.exists() {
        return built;
    }

    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    let (mmd, runtime): (Vec<_>, _) = files.into_iter().partition(|file| file.ends_with("mmd.c"));
    let draft = TempDir::new_in(parent).unwrap();
    let path = |name: &str| draft.path().join(name);
    compile(&runtime, "-DVENDOR=0", &path("libOpenCL.so.1"));
    for (sdk, mmd_name, flag) in [
        ("altera", "libalterammdpcie.so", "-DINTEL=0"),
        ("intel", "libintel_soc32_mmd.so", "-DINTEL=1"),
    ] {
        compile(&runtime, "-DVENDOR=1", &path(sdk).join(RUNTIME));
        compile(&mmd, flag, &path(sdk).join(BOARD).join("arm32/lib").join(mmd_name));
    }
    // Another process may have got there first.
    assert!(fs::rename(&draft, &built).is_ok() || built.exists());
    built
}

fn compile(sources: &[PathBuf], flag: &str, library: &Path) {
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    let output = Command::new("cc")
        .args("-std=gnu2x -Wall -Wextra -Werror -shared -fPIC -Wl,-Bsymbolic -pthread".split(' '))
        .args(sources)
        .args([flag, "-ldl", "-o"])
        .arg(library)
        .output()
        .expect("the stand-in needs a C compiler: install gcc");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "the stand-in needs opencl-c-headers:\n{errors}");
}
