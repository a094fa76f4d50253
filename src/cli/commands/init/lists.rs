//! The configuration for a git-aggregator file: the variables that the App cannot get elsewhere.

use std::collections::BTreeSet;

use super::line;
use crate::engine::SetFiles;
use crate::error::Result;
use crate::pinfile::aggregator::{ListFile, Variables, lists_of};

/// Gives the `[lists]` tables, and what to tell the user.
pub fn survey(set: &SetFiles, host: &str) -> Result<(String, String)> {
    let variables = Variables::from_environment();
    let files = set.parse_lists(host, &variables.clone().keeping_unset())?;
    let (path, lists) = (&set.pins.path, lists_of(&files).map(|(_, list)| list));
    let mut said = format!(
        "{path} is a git-aggregator file. Lists in it: {}.",
        lists.clone().count()
    );
    let mut tables = String::new();

    let elsewhere = lists.filter(|list| {
        let mut entries = list.content.iter().flat_map(|content| content.entries());
        entries.any(|entry| entry.location.elsewhere.is_some())
    });
    let elsewhere: Vec<_> = elsewhere.map(|list| list.name.as_str()).collect();
    if !elsewhere.is_empty() {
        said +=
            &format!("\nThe App fetches only from {host}, so some are skipped; --list checks one.");
        tables += &format!("\n[lists]\n{}", line("skip", elsewhere));
    }

    let (names, mut unset) = (
        BTreeSet::from_iter(files.iter().flat_map(ListFile::variables)),
        Vec::new(),
    );
    if !names.is_empty() {
        tables += "\n[lists.variables]\n";
    }
    for name in &names {
        tables += &variables.get(name).map_or_else(
            || {
                unset.push(name.as_str());
                format!("# {name} = \"\"\n")
            },
            |value| line(name, value),
        );
    }
    if !unset.is_empty() {
        said += &format!(
            "\nThe environment lacks {}: fill in the commented lines.",
            unset.join(", ")
        );
    }
    Ok((tables, said))
}
