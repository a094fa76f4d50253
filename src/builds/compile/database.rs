//! Reads `compile_commands.json`, and turns each command into one that only checks its unit.

use std::path::Path;

use serde::Deserialize;

use super::sources::Sources;
use super::unit::{Unit, in_checkout};

const SOURCE_ENDINGS: [&str; 9] = ["c", "cc", "cpp", "cxx", "c++", "C", "cu", "m", "mm"];
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];
const OUTPUT_OPTIONS: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "--output-file"];
const OUTPUT_SWITCHES: [&str; 4] = ["-c", "-MD", "-MMD", "-MP"];

#[derive(Deserialize)]
struct DatabaseEntry {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The units of the tree, or what is wrong with the file at `path`.
pub fn read(sources: &Sources, path: &str) -> Result<Vec<Unit>, String> {
    let bytes = sources.read(path);
    let bytes = bytes.ok_or_else(|| format!("the steps left no {path}"))?;
    let entries: Vec<DatabaseEntry> = serde_json::from_slice(&bytes)
        .map_err(|error| format!("{path} is no compilation database: {error}"))?;
    let mut units = indexmap::IndexSet::new();
    for entry in entries {
        let file = in_checkout(&entry.directory, &entry.file);
        let Some(file) = file.filter(|file| is_source(file)) else {
            continue;
        };
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let words = words.map(|words| checking_words(sources, &entry.directory, words));
        let words = words.filter(|words| !words.is_empty());
        units.insert(Unit {
            words: words.ok_or_else(|| format!("{path} has no command for {file}"))?,
            directory: entry.directory,
            file,
        });
    }
    if units.is_empty() {
        return Err(format!("{path} lists no source file of the tree"));
    }
    Ok(units.into_iter().collect())
}

pub fn is_source(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, ending)| SOURCE_ENDINGS.contains(&ending))
}

/// Files of options are written out, so that the words alone say how the unit is compiled.
fn checking_words(sources: &Sources, directory: &str, words: Vec<String>) -> Vec<String> {
    let options_in = |file: &str| {
        let bytes = sources.read(&in_checkout(directory, file)?)?;
        shlex::split(&String::from_utf8_lossy(&bytes))
    };
    let is_launcher = |word: &String| LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name));
    let (mut words, mut kept) = (words.into_iter().skip_while(is_launcher), Vec::new());
    while let Some(word) = words.next() {
        if OUTPUT_OPTIONS.contains(&word.as_str()) {
            words.next();
        } else if word == "--options-file" {
            let file = words.next().unwrap_or_default();
            kept.extend(options_in(&file).unwrap_or_else(|| vec![word, file]));
        } else if let Some(options) = word.strip_prefix('@').and_then(options_in) {
            kept.extend(options);
        } else if !OUTPUT_SWITCHES.contains(&word.as_str()) {
            kept.push(word);
        }
    }
    kept
}
