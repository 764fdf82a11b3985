//! Tests on programs that the host's C compiler builds.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use tempfile::TempDir;

use super::super::{Place, Symbols, has_cache_sync};

const SOURCE: &str = r#"#include <string.h>
int exported(int *p) { return p[0]; }
static __attribute__((noinline, used)) int hidden(int *p) { return p[1]; }
static inline void inner(char *to, char *from, size_t n) {
    memcpy(to, from, n);
}
void outer(char *to, char *from, size_t n) { inner(to, from, n); }
int in_cpp(void) __asm__("_ZN5image4blurEi");
int in_cpp(void) { return 1; }
int in_rust(void) __asm__("_ZN5image4edge17h0123456789abcdefE");
int in_rust(void) { return 2; }
int main(void) { return 0; }
"#;

struct Program {
    path: PathBuf,
    bytes: Vec<u8>,
    _directory: TempDir,
}

impl Program {
    fn build(flags: &[&str]) -> Self {
        let directory = TempDir::new().unwrap();
        let (source, path) = (directory.path().join("grab.c"), directory.path().join("grab"));
        fs::write(&source, SOURCE).unwrap();
        let mut compiler = Command::new("cc");
        compiler
            .args(["-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-fno-toplevel-reorder"])
            .args(flags);
        assert!(compiler.arg(source).arg("-o").arg(&path).status().expect("cc").success());
        Self { bytes: fs::read(&path).unwrap(), path, _directory: directory }
    }

    fn elf(&self) -> object::File<'_> {
        object::File::parse(&*self.bytes).unwrap()
    }

    /// Where a function starts in the file and in memory, and its size.
    fn find(&self, name: &str) -> (u64, u64, u64) {
        let elf = self.elf();
        let (symbol, text) =
            (elf.symbol_by_name(name).unwrap(), elf.section_by_name(".text").unwrap());
        let address = symbol.address() & !1;
        (address - text.address() + text.file_range().unwrap().0, address, symbol.size())
    }

    /// The place, and whether the program was found to be unreadable.
    fn place(&self, file_offset: u64) -> (Place, bool) {
        let mut symbols = Symbols::default();
        let place =
            symbols.place(&self.path, fs::metadata(&self.path).unwrap().mtime(), file_offset);
        (place, symbols.unreadable() == [self.path.to_str().unwrap()])
    }

    fn name_at(&self, file_offset: u64) -> (String, bool) {
        let (Place { function, file, line, .. }, is_unreadable) = self.place(file_offset);
        let parts = [function, file, line.map(|it| it.to_string())];
        (Vec::from_iter(parts.into_iter().flatten()).join(" "), is_unreadable)
    }
}

#[test]
fn names_the_function_file_and_line() {
    for flags in [&["-g", "-no-pie"][..], &["-gdwarf-4"], &["-g", "-gz=zlib"]] {
        let program = Program::build(flags);
        let (offset, address, _) = program.find("hidden");
        assert_eq!(program.name_at(offset), ("hidden grab.c 3".into(), false), "{flags:?}");
        let place = program.place(offset).0;
        assert_eq!((Path::new(&place.object), place.address), (&*program.path, address));
    }
}

#[test]
fn gives_the_innermost_inlined_function_that_is_the_users_own() {
    let program = Program::build(&["-g"]);
    let (offset, _, size) = program.find("outer");
    assert_eq!(program.name_at(offset + size - 1).0, "inner grab.c 5");
}

#[test]
fn falls_back_on_the_symbol_table_and_demangles() {
    let program = Program::build(&[]);
    let names = [
        ("hidden", "hidden"),
        ("_ZN5image4blurEi", "image::blur(int)"),
        ("_ZN5image4edge17h0123456789abcdefE", "image::edge"),
    ];
    for (symbol, name) in names {
        assert_eq!(program.name_at(program.find(symbol).0), (name.into(), false));
    }
}

#[test]
fn a_stripped_function_does_not_get_its_neighbours_name() {
    let [whole, stripped] = [&["-rdynamic"][..], &["-rdynamic", "-s"]].map(Program::build);
    assert_eq!(stripped.name_at(whole.find("exported").0), ("exported".into(), false));
    let (offset, address, _) = whole.find("hidden");
    assert_eq!(stripped.name_at(offset), (String::new(), false));
    assert_eq!(stripped.place(offset).0.address, address);
}

#[test]
fn broken_debug_information_leaves_the_symbol_table() {
    let program = Program::build(&["-g"]);
    let (offset, mut random) = (program.find("hidden").0, fastrand::Rng::with_seed(21));
    for name in [".debug_info", ".debug_abbrev", ".debug_line"] {
        let (start, size) = program.elf().section_by_name(name).unwrap().file_range().unwrap();
        let section = start as usize..(start + size) as usize;
        let mut bytes = program.bytes.clone();
        bytes[section.clone()].fill(0xff);
        fs::write(&program.path, bytes).unwrap();
        assert_eq!(program.name_at(offset), ("hidden".into(), true), "{name}");
        for _ in 0..100 {
            let mut bytes = program.bytes.clone();
            bytes[random.usize(section.clone())] = random.u8(..);
            fs::write(&program.path, bytes).unwrap();
            assert!(program.place(offset).0.function.is_some());
        }
    }
}

#[test]
fn an_object_that_is_gone_or_has_changed_gives_its_path_and_offset() {
    let program = Program::build(&["-g"]);
    let (offset, path) = (program.find("hidden").0, program.path.to_str().unwrap());
    let (missing, fifo) = (format!("{path}-missing"), format!("{path}-pipe"));
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let mut symbols = Symbols::default();
    for object in [path, &missing, &fifo, "[vdso]", ""] {
        let bare = Place { object: object.into(), address: offset, ..Place::default() };
        assert_eq!(symbols.place(Path::new(object), 1, offset), bare);
    }
    assert_eq!(symbols.unreadable(), [path, &missing, &fifo]);
}

#[test]
fn finds_only_the_cache_instructions_that_reach_a_device() {
    const MACHINE_FIELD: usize = 18;
    let program = Program::build(&[]);
    assert_eq!(has_cache_sync(&program.path), Some(false));
    let range = |name| program.elf().section_by_name(name).unwrap().file_range().unwrap();
    let cases = [
        (".text", 0xd50b_7a23u32, true), // dc cvac, x3
        (".text", 0xd50b_7e20, true),    // dc civac, x0
        (".text", 0xd50b_7c21, true),    // dc cvap, x1
        (".text", 0xd508_7622, true),    // dc ivac, x2
        (".text", 0xd50b_7b20, false),   // dc cvau, x0
        (".text", 0xd50b_7420, false),   // dc zva, x0
        (".rodata", 0xd50b_7e20, false),
    ];
    // The host's program stands in for one for arm64, so that no cross compiler is needed.
    for (section, word, is_sync) in cases {
        let mut bytes = program.bytes.clone();
        bytes[MACHINE_FIELD..][..2].copy_from_slice(&object::elf::EM_AARCH64.to_le_bytes());
        bytes[range(section).0 as usize..][..4].copy_from_slice(&word.to_le_bytes());
        fs::write(&program.path, bytes).unwrap();
        assert_eq!(has_cache_sync(&program.path), Some(is_sync), "{word:#x} in {section}");
    }
    fs::write(&program.path, SOURCE).unwrap();
    assert_eq!(has_cache_sync(&program.path), None);
}
