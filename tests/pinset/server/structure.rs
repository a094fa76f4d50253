//! The server's files import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use super::recovery::files;

/// Each module under `server`, such as `server::jobs::publish`, with those that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn imports() -> Imports {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&src).unwrap().with_extension("");
        let name = name.to_str().unwrap().trim_end_matches("/mod");
        let text = std::fs::read_to_string(&path).unwrap();
        (name.replace('/', "::"), text)
    };
    imports_of(files(&src.join("server")).into_iter().map(read).collect())
}

fn imports_of(sources: BTreeMap<String, String>) -> Imports {
    let comment = Regex::new("//.*").unwrap();
    let group = Regex::new(r"([\w:]+::)\{([^{}]*)\}").unwrap();
    let path = Regex::new(r"\w+(::\w+)+").unwrap();
    let named_by = |module: &String, text: &String| {
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut code = comment.replace_all(code, "").into_owned();
        while group.is_match(&code) {
            let spread = |found: &regex::Captures| {
                let items = found[2]
                    .split(',')
                    .map(|item| found[1].to_owned() + item.trim());
                items.collect::<Vec<_>>().join(",")
            };
            code = group.replace_all(&code, spread).into_owned();
        }
        let resolve = |path: regex::Match| {
            let mut full: Vec<_> = module.split("::").collect();
            for part in path.as_str().split("::") {
                match part {
                    "crate" => full.clear(),
                    "super" => drop(full.pop()),
                    "self" => {}
                    _ => full.push(part),
                }
            }
            let mut prefixes = (1..=full.len()).rev().map(|n| full[..n].join("::"));
            prefixes.find(|prefix| sources.contains_key(prefix))
        };
        let named = path.find_iter(&code).filter_map(resolve);
        named.filter(|other| other != module).collect()
    };
    sources
        .iter()
        .map(|(module, text)| (module.clone(), named_by(module, text)))
        .collect()
}

/// The modules that are in a cycle, or import one.
fn tangled(mut imports: Imports) -> Imports {
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        for named in imports.values_mut() {
            named.retain(|module| left.contains(module));
        }
        imports.retain(|_, named| !named.is_empty());
        if imports.len() == left.len() {
            return imports;
        }
    }
}

#[test]
fn there_is_no_import_cycle() {
    let imports = imports();
    assert!(imports["server::dispatch"].contains("server::jobs::publish"));
    assert_eq!(tangled(imports), Imports::new());

    let cycle = [
        ("server::a", "use super::{b::{One, Two}, c};"),
        ("server::b", "fn f() { crate::server::a::g() }"),
        ("server::c", "// use super::a::X;"),
    ];
    let cycle = imports_of(cycle.map(|(name, text)| (name.into(), text.into())).into());
    let found: Vec<_> = tangled(cycle).into_keys().collect();
    assert_eq!(found, ["server::a", "server::b"]);
}

#[test]
fn only_the_dispatcher_imports_a_handler() {
    let handler = |module: &str| {
        let name = module.strip_prefix("server::jobs::")?.split("::").next();
        name.map(String::from)
    };
    for (module, named) in imports() {
        for other in named.iter().filter(|other| handler(other).is_some()) {
            let is_allowed = module == "server::dispatch" || handler(&module) == handler(other);
            assert!(is_allowed, "{module} imports {other}");
        }
    }
}
