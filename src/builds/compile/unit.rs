//! One run of the compiler.

use std::path::Path;

use serde::Serialize;

use crate::sandbox::BuildSandbox;

/// A translation unit, with paths as the sandbox has them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Unit {
    /// From the root of the tree.
    pub file: String,
    pub directory: String,
    /// The compiler, and its arguments without any that name an output.
    pub words: Vec<String>,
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

pub(super) const INCLUDE_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// `path`, as a command in `directory` of the sandbox names it, from the root of the tree.
pub fn in_checkout(directory: &str, path: &str) -> Option<String> {
    let whole = normal(Path::new(directory).join(path).to_str()?)?;
    let inside = Path::new(&whole)
        .strip_prefix(&BuildSandbox::CHECKOUT[1..])
        .ok()?;
    inside.to_str().map(String::from)
}

/// Without `.`, `..` or a slash at its start. `None` if it leads above its root.
pub(super) fn normal(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
