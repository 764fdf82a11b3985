//! Imports run one way, as the page on the architecture says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::slice;

/// Each may import only from those before it.
const PARTS: [&str; 8] =
    ["library", "preload", "report", "doctor", "profile", "bench", "daemon", "cli"];

type Module = Vec<String>;

/// Each module's code, without its comments and its tests.
fn read_modules(folder: &Path, module: &Module, all: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child =
            if name == "mod" { module.clone() } else { [module, slice::from_ref(&name)].concat() };
        if name == "tests" {
            continue;
        } else if path.is_dir() {
            read_modules(&path, &child, all);
        } else if path.extension().is_some_and(|it| it == "rs") && !module.is_empty() {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .split("#[cfg(test)]\npub mod tests {")
                .next()
                .unwrap();
            let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
            all.insert(child, Vec::from_iter(lines).join("\n"));
        }
    }
}

/// The paths that `text` starts with: one, or several in braces.
fn paths_at(text: &mut &str) -> Vec<Module> {
    *text = text.trim_start();
    if let Some(inside) = text.strip_prefix('{') {
        *text = inside;
        let mut paths = Vec::new();
        while !text.trim_start().starts_with('}') {
            paths.extend(paths_at(text));
            *text = text[text.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        *text = &text.trim_start()[1..];
        return paths;
    }
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    *text = rest.strip_prefix("::").unwrap_or(rest);
    let tails = if rest.starts_with("::") { paths_at(text) } else { vec![Vec::new()] };
    tails.into_iter().map(|tail| [vec![word.to_owned()], tail].concat()).collect()
}

fn paths_after(code: &str, marker: &str) -> Vec<Module> {
    code.match_indices(marker)
        .flat_map(|(at, _)| paths_at(&mut &code[at + marker.len()..]))
        .collect()
}

/// The module that defines what `path` names, following each `use` that passes it on.
fn home_of(mut module: Module, path: &[String], all: &BTreeMap<Module, String>) -> Module {
    for (index, word) in path.iter().enumerate() {
        let children =
            [[&module, slice::from_ref(word)].concat(), vec!["library".to_owned(), word.clone()]];
        match word.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if all.contains_key(&children[0]) => module = children[0].clone(),
            _ if module.is_empty() && all.contains_key(&children[1]) => {
                module = children[1].clone()
            }
            _ => {
                let uses =
                    all.get(&module).map(|code| paths_after(code, "use ")).unwrap_or_default();
                let passed_on = uses.into_iter().find(|it| it.len() > 1 && it.last() == Some(word));
                return passed_on.map_or(module.clone(), |it| {
                    home_of(module, &[&it, &path[index + 1..]].concat(), all)
                });
            }
        }
    }
    module
}

fn source() -> BTreeMap<Module, String> {
    let mut all = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut all);
    all
}

/// Each path that goes through a later part, even if that part only passes the name on.
fn paths_through_later_parts(all: &BTreeMap<Module, String>) -> Vec<String> {
    let rank = |word: &String| PARTS.iter().position(|part| part == word);
    let mut found = Vec::new();
    for (module, code) in all {
        let to_the_top = "super::".repeat(module.len());
        for path in [paths_after(code, "crate::"), paths_after(code, &to_the_top)].concat() {
            if rank(&path[0]) > rank(&module[0]) {
                found.push(format!("{} uses {}", module.join("/"), path.join("::")));
            }
        }
    }
    found
}

/// Which neighbours in a folder import which. A folder's mod.rs is its hub, and takes no part.
fn imports() -> BTreeSet<(Module, Module)> {
    let all = source();
    let mut imports = BTreeSet::new();
    for (module, code) in &all {
        for start in ["crate", "super"] {
            for path in paths_after(code, &format!("{start}::")) {
                let home = home_of(module.clone(), &[vec![start.to_owned()], path].concat(), &all);
                if let Some(fork) = module.iter().zip(&home).position(|(a, b)| a != b) {
                    imports.insert((module[..=fork].to_vec(), home[..=fork].to_vec()));
                }
            }
        }
    }
    imports
}

#[test]
fn each_part_imports_only_from_those_before_it() {
    let rank = |part: &Module| PARTS.iter().position(|it| *it == part[0]).unwrap();
    let between_parts = Vec::from_iter(imports().into_iter().filter(|(from, _)| from.len() == 1));
    assert!(between_parts.len() > PARTS.len());
    for (from, to) in between_parts {
        assert!(rank(&to) < rank(&from), "{from:?} imports {to:?}");
    }
}

#[test]
fn no_path_starts_with_a_later_part() {
    let mut all = source();
    assert_eq!(paths_through_later_parts(&all), [""; 0]);
    let code = "use crate::{units, bench::record::Event};";
    all.insert(vec!["profile".into(), "new".into()], code.into());
    assert_eq!(paths_through_later_parts(&all), ["profile/new uses bench::record::Event"]);
}

#[test]
fn no_files_or_folders_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left.len() > 300);
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = left.iter().cloned().unzip();
        let before = left.len();
        left.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if left.len() == before {
            break;
        }
    }
    let circles = Vec::from_iter(
        left.iter().map(|(from, to)| format!("{} -> {}", from.join("/"), to.join("/"))),
    );
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_recorder_and_the_table_of_mappings_know_nothing_of_the_hooks() {
    for (from, to) in
        imports().into_iter().filter(|(from, _)| from.len() == 2 && from[0] == "preload")
    {
        let is_hooks = |module: &Module| ["libc", "opencl"].contains(&module[1].as_str());
        assert!(is_hooks(&from) || !is_hooks(&to), "{from:?} imports {to:?}");
    }
}
