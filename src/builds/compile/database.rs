//! Reads `compile_commands.json`, and turns each command into one that only checks its unit.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::sources::{Sources, in_checkout};

const SOURCE_ENDINGS: [&str; 9] = ["c", "cc", "cpp", "cxx", "c++", "C", "cu", "m", "mm"];
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];
const OUTPUT_OPTIONS: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "--output-file"];
const OUTPUT_SWITCHES: [&str; 4] = ["-c", "-MD", "-MMD", "-MP"];
const INCLUDE_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

#[derive(Deserialize)]
struct DatabaseEntry {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// A translation unit, with paths as the sandbox has them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Unit {
    /// From the root of the tree.
    pub file: String,
    pub directory: String,
    /// The compiler, and its arguments without any that name an output.
    pub words: Vec<String>,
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

impl Unit {
    pub fn compiler(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// Checks the unit, prints its errors, and then lists on standard output all that it read.
    pub fn command(&self) -> Vec<&str> {
        const SCRIPT: &str = r#"cd "$0" || exit 126
"$@" -MD -MF /tmp/unit.d >&2
status=$?
cat /tmp/unit.d 2>/dev/null
exit $status"#;
        let only_checks: &[&str] = if Path::new(self.compiler()).ends_with("nvcc") {
            &["-fdevice-syntax-only", "-c", "-o", "/tmp/unit.o"]
        } else {
            &["-fsyntax-only", "-fdiagnostics-color=never"]
        };
        let words = self.words.iter().map(String::as_str);
        let start = ["/bin/sh", "-c", SCRIPT, &self.directory];
        start
            .into_iter()
            .chain(words)
            .chain(only_checks.iter().copied())
            .collect()
    }

    /// The folders of the tree in which its headers are looked for.
    pub fn include_folders(&self) -> Vec<String> {
        let values = INCLUDE_OPTIONS
            .iter()
            .flat_map(|option| self.values_of(option));
        values.collect()
    }

    /// The unit's own file, and those that its command includes before it.
    pub fn roots(&self) -> impl Iterator<Item = String> {
        self.values_of("-include").chain([self.file.clone()])
    }

    /// The paths in the tree that follow `option`, attached or as the next word.
    fn values_of(&self, option: &str) -> impl Iterator<Item = String> {
        let places = self.words.iter().enumerate();
        places.filter_map(move |(place, word)| {
            let value = match word.strip_prefix(option)?.trim_start_matches('=') {
                "" => self.words.get(place + 1)?,
                attached => attached,
            };
            in_checkout(&self.directory, value)
        })
    }
}
