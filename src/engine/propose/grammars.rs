//! Parses shell, CMake, JavaScript and TypeScript. C, C++ and Python are parsed in `syntax`.

use std::collections::{BTreeMap, HashSet};

use tree_sitter::{Language, Node};

use crate::engine::checks::syntax::{descendants, parse, text};
use crate::error::Result;

/// The kinds of node whose `name` a scope may have only once.
const DEFINITIONS: [&str; 8] = [
    "function_definition",
    "function_declaration",
    "class_declaration",
    "method_definition",
    "variable_declarator",
    "enum_declaration",
    "type_alias_declaration",
    "generator_function_declaration",
];

/// These stand between a definition and its scope.
const WRAPPERS: [&str; 2] = ["export_statement", "lexical_declaration"];

pub fn grammar_of(path: &str) -> Option<Language> {
    let ending = path.rsplit('.').next()?;
    Some(match ending {
        "sh" | "bash" => tree_sitter_bash::LANGUAGE.into(),
        "ts" | "mts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        // This grammar takes in all of JavaScript.
        "js" | "mjs" | "cjs" | "jsx" | "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ if ending == "cmake" || path.ends_with("CMakeLists.txt") => {
            tree_sitter_cmake::LANGUAGE.into()
        }
        _ => return None,
    })
}

/// What `resolved` has wrong that neither side has, each as a clause.
pub fn problems(grammar: &Language, resolved: &[u8], sides: [&[u8]; 2]) -> Result<Vec<String>> {
    let (own, [upstream, pin]) = (
        faults(grammar, resolved)?,
        sides.map(|side| faults(grammar, side)),
    );
    let known = [upstream?, pin?];
    let is_new = |(fault, times): &(String, usize)| {
        known
            .iter()
            .all(|side| side.get(fault).is_none_or(|known| known < times))
    };
    Ok(own
        .into_iter()
        .filter(is_new)
        .map(|(fault, _)| fault)
        .collect())
}

/// How often each occurs.
fn faults(grammar: &Language, source: &[u8]) -> Result<BTreeMap<String, usize>> {
    let tree = parse(grammar, source)?;
    let (mut faults, mut defined) = (BTreeMap::new(), HashSet::new());
    for node in descendants(tree.root_node()) {
        let fault = match definition(node, source) {
            _ if node.is_error() || node.is_missing() => {
                "it has a syntax error that neither side has".into()
            }
            Some((scope, name)) if !defined.insert((scope, name)) => {
                format!("it defines {name} twice; remove one")
            }
            _ => continue,
        };
        *faults.entry(fault).or_default() += 1;
    }
    Ok(faults)
}

/// The id of its scope, and the name that it defines.
fn definition<'a>(node: Node, source: &'a [u8]) -> Option<(usize, &'a str)> {
    let name = match node.kind() {
        "function_def" | "macro_def" => {
            descendants(node).find(|inner| inner.kind() == "argument")?
        }
        "pair" => node.child_by_field_name("key")?,
        kind if DEFINITIONS.contains(&kind) => node.child_by_field_name("name")?,
        _ => return None,
    };
    // A getter and a setter share their name.
    if node.child(0).is_some_and(|first| first.kind() == "set") {
        return None;
    }
    let mut scopes = std::iter::successors(node.parent(), Node::parent);
    Some((
        scopes.find(|outer| !WRAPPERS.contains(&outer.kind()))?.id(),
        text(name, source),
    ))
}
