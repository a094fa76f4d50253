//! Which rules the fork's nightly has, as far as its files tell.

use std::path::Path;

use super::line;
use crate::config::{Config, SCRIPTS_FOLDER};
use crate::pinfile::beside;

/// Each rule, and the usual name of its script.
const SCRIPTS: [(&str, &str); 3] = [
    ("resolver", "additive_merge.py"),
    ("contract", "pin_contract.py"),
    ("merge_checks", "merge_checks.py"),
];

/// `None` where the preset knows the scripts, or where the tree shows no nightly at all.
pub fn table(config: &Config, root: &Path, set: &str) -> Option<String> {
    let has = |name: &str| root.join(beside(set, name)).is_file();
    let has_nightly = SCRIPTS.iter().any(|(_, name)| has(name)) || has_workflow_for(root, set);
    if !has_nightly || config.nightly.commands().next().is_some() {
        return None;
    }
    let rules = SCRIPTS.map(|(key, name)| {
        if has(name) {
            line(
                key,
                vec!["python3".into(), format!("{SCRIPTS_FOLDER}/{name}")],
            )
        } else {
            line(key, "none")
        }
    });
    Some(format!(
        "\n# From the scripts beside the pin file. If the nightly does more, name its command or \"built-in\".\n\
         [nightly]\n{}",
        rules.concat()
    ))
}

/// One that runs pinset itself has the built-in rules.
fn has_workflow_for(root: &Path, set: &str) -> bool {
    let name = set.rsplit('/').next().unwrap_or(set);
    let workflows = root
        .join(".github/workflows")
        .read_dir()
        .into_iter()
        .flatten();
    workflows
        .flatten()
        .filter_map(|file| std::fs::read(file.path()).ok())
        .any(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            text.contains(name) && !text.contains("pinset")
        })
}
