//! The configuration for a git-aggregator file: the variables that the App cannot get elsewhere.

use super::line;
use crate::error::Result;
use crate::pinfile::aggregator::{ListFile, Variables};

/// Gives the `[lists]` tables, and what to tell the user.
pub fn survey(path: &str, bytes: &[u8], host: &str) -> Result<(String, String)> {
    let variables = Variables::from_environment();
    let file = ListFile::parse(path, bytes, host, &variables.clone().keeping_unset())?;
    let mut said = format!(
        "{path} is a git-aggregator file. Lists in it: {}.",
        file.lists.len()
    );
    let mut tables = String::new();

    let elsewhere = file.lists.iter().filter(|list| {
        let mut entries = list.content.iter().flat_map(|content| content.entries());
        entries.any(|entry| entry.location.elsewhere.is_some())
    });
    let elsewhere: Vec<_> = elsewhere.map(|list| list.name.as_str()).collect();
    if !elsewhere.is_empty() {
        said +=
            &format!("\nThe App fetches only from {host}, so some are skipped; --list checks one.");
        tables += &format!("\n[lists]\n{}", line("skip", elsewhere));
    }

    let (names, mut unset) = (file.variables(), Vec::new());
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
