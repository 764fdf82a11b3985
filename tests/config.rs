//! `socmem check-config`, on configurations as people type them.

mod common;

use common::{Sandbox, exits, stderr, stdout};

const FULL: &str = r#"[daemon]
keep_runs = 50
group = "fpga"
[board]
profile = "socrates-ii"
ceiling = "3.2 GB/s"
link_ceiling = "1 GiB/s"
[opencl]
library = "/opt/aocl-rte/host/arm32/lib/libalteracl.so"
images = ["/usr/share/socmem/socmem.aocx"]
reprogram = true
[[region]]
name = "ddr-share"
path = "/dev/mem"
address = 0x3000_0000
size = "64 MiB"
scratch = true
mappings = ["sync", "plain"]
[[region]]
name = "on-chip"
path = "/dev/mem"
address = 0xC000_0000
size = 65540
bridge = "hps2fpga"
assume_bridge_enabled = true
"#;

#[track_caller]
fn in_effect(text: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("socmem.toml", text);
    stdout(&exits(&mut sandbox.socmem("check-config socmem.toml"), 0))
}

#[track_caller]
fn refusal(text: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("socmem.toml", text);
    let output = exits(&mut sandbox.socmem("check-config socmem.toml"), 2);
    assert_eq!((stdout(&output).as_str(), stderr(&output).lines().count()), ("", 1));
    stderr(&output)
}

#[track_caller]
fn with(old: &str, new: &str) -> String {
    assert!(FULL.contains(old), "{old}");
    FULL.replacen(old, new, 1)
}

#[test]
fn prints_every_value_so_that_it_reads_back_the_same() {
    let printed = in_effect(FULL);
    for line in [
        "keep_runs = 50",
        r#"ceiling = "3200 MB/s""#,
        r#"link_ceiling = "1073.741824 MB/s""#,
        r#"address = "0x30000000""#,
        r#"size = "64 MiB""#,
        r#"size = "0x10004""#,
        "scratch = false",
        "assume_bridge_enabled = true",
    ] {
        assert!(printed.lines().any(|printed| printed == line), "no {line} in\n{printed}");
    }
    assert_eq!(in_effect(&printed), printed);
}

#[test]
fn every_spelling_means_the_same() {
    let sizes = [r#""64M""#, r#""64m""#, "'64MiB'", r#""65536 KiB""#, "0x400_0000", "67108864"];
    let addresses = [r#""0X30000000""#, r#"" 0x3000_0000 ""#, "805306368", r#""768M""#];
    let rates = [r#""3200MB/s""#, r#""3.2GB""#, "3.2e9", "3_200_000_000"];
    let saved = [FULL.replace('\n', "\r\n"), format!("\u{feff}{FULL}"), FULL.replace(" = ", "\t=")];
    let spellings = (sizes.map(|size| with(r#""64 MiB""#, size)).into_iter())
        .chain(addresses.map(|address| with("0x3000_0000", address)))
        .chain(rates.map(|rate| with(r#""3.2 GB/s""#, rate)))
        .chain(saved);
    let clean = in_effect(FULL);
    for text in spellings {
        assert_eq!(in_effect(&text), clean, "{text}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    for (old, new, line, cause) in [
        ("bridge = \"hps2fpga\"\nassume_bridge_enabled", "assume_fpga_configured", 24, "name the"),
        ("keep_runs = 50", "keep_run = 50", 2, "unknown field `keep_run`"),
        ("keep_runs = 50", "keep_runs = 0", 2, "give 1 or more"),
        (" 50", "\u{a0}50", 2, r"keep_runs =\u{a0}50"),
        ("[board]", "[boards]", 4, "unknown field `boards`"),
        ("socrates-ii", "socrates-3", 5, "not one of"),
        (r#""3.2 GB/s""#, "3.2", 6, "with its unit"),
        ("ddr-share", "memfd", 13, "built-in memory"),
        ("ddr-share", "a,b", 13, "comma"),
        (r#""ddr-share""#, "\u{201c}ddr-share\u{201d}", 13, "straight quotes"),
        ("path = \"/dev/mem\"\n", "", 12, "missing field `path`"),
        ("0x3000_0000", "0X30000000", 15, "quotes"),
        ("0x3000_0000", "30000000", 15, "start hex with 0x"),
        ("0x3000_0000", "-4096", 15, "not an address"),
        ("0x3000_0000", r#""0xffff_ffff_ffff_f000""#, 16, "past the last"),
        (r#""64 MiB""#, "64M", 16, "quotes"),
        (r#""64 MiB""#, "0", 16, "size of 0"),
        (r#""64 MiB""#, r#""1,5M""#, 16, "not a size"),
        ("size = \"64 MiB\"\n", "", 12, "needs a size"),
        ("scratch = true", r#"scratch = "yes""#, 17, "expected a boolean"),
        (r#""plain""#, r#""cached""#, 18, "not one of sync, plain"),
        (r#""plain""#, r#""sync""#, 18, "twice"),
        ("on-chip", "ddr-share", 20, "an earlier region"),
        ("0xC000_0000", "0x33ff_f000", 22, r#"overlaps "ddr-share" from 0x33fff000"#),
        (r#""hps2fpga""#, r#""h2f""#, 24, "hps2fpga, lwhps2fpga"),
        ("bridge = \"hps2fpga\"\n", "", 24, "name the bridge"),
        ("scratch = true", "map = 0", 17, "only a UIO device has maps"),
        ("scratch = true", "map = -1", 17, "not the number of a UIO map"),
        ("scratch = true", "kind = 'mmap'", 17, "socmem checks /dev/mem"),
        ("scratch = true", "kind = 'uio'", 17, "expected `mmap`"),
    ] {
        for line_end in ["\n", "\r\n"] {
            let message = refusal(with(old, new).replace('\n', line_end));
            let place = format!("socmem.toml, line {line} ");
            assert!(message.contains(&place) && message.contains(cause), "{new}: {message}");
        }
    }
}

#[test]
fn a_region_in_single_brackets_gets_the_fix() {
    assert!(refusal("[region]\nname = 'a'\n").contains("double brackets"));
}

#[test]
fn regions_that_only_touch_do_not_overlap() {
    assert!(in_effect(with("0xC000_0000", "0x3400_0000")).contains("0x34000000"));
}

#[test]
fn two_maps_of_one_uio_device_are_apart_and_read_back_the_same() {
    let region = |name, map| format!("[[region]]\nname = '{name}'\npath = '/dev/uio0'\n{map}\n");
    let printed = in_effect(region("registers", "") + &region("frames", "map = '1'"));
    assert!(printed.contains("map = 1"), "{printed}");
    assert_eq!(in_effect(&printed), printed);
    assert!(refusal(region("one", "") + &region("other", "map = 0")).contains("overlaps"));
}

#[test]
fn two_names_for_one_file_overlap() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(sandbox.write("data", ""), sandbox.path("link")).unwrap();
    let regions =
        "[[region]]\nname='a'\npath='data'\n[[region]]\nname='b'\npath='link'\naddress='1M'";
    sandbox.write("socmem.toml", regions);
    assert!(
        stderr(&exits(&mut sandbox.socmem("check-config socmem.toml"), 2)).contains("overlaps")
    );
}

#[test]
fn reads_the_default_file_and_starts_relative_paths_there() {
    let sandbox = Sandbox::new();
    assert!(stdout(&exits(&mut sandbox.socmem("check-config"), 0)).contains("keep_runs = 200"));
    sandbox.write("etc/socmem/socmem.toml", "[opencl]\nlibrary = 'libcl.so'\nimages = ['a.aocx']");
    let printed = stdout(&exits(&mut sandbox.socmem("check-config"), 0));
    assert!(printed.contains(r#"library = "libcl.so""#), "{printed}");
    assert!(printed.contains(sandbox.path("etc/socmem/a.aocx").to_str().unwrap()), "{printed}");
}

#[test]
fn a_file_that_is_no_configuration_is_named_as_such() {
    assert!(refusal(b"[daemon]\n# gr\xf6\xdfe\n").contains("line 2"));
    assert!(refusal(b"\xff\xfe[\0d\0").contains("save it as UTF-8"));
    assert!(refusal("#".repeat(65 << 10)).contains("over 64 KiB"));
    assert!(!refusal("\"\\u001b[2J\" = 1 ").contains('\x1b'));
    let missing = exits(&mut Sandbox::new().socmem("check-config nowhere.toml"), 2);
    assert!(stderr(&missing).contains("nowhere.toml: No such file"));
}

#[test]
fn the_manuals_example_is_valid() {
    let page = include_str!("../docs/reference.md");
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(in_effect(example).contains("[[region]]"));
}
