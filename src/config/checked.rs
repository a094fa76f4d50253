//! Values that are checked as they are read, so that a fault is reported at its line.
//! Each message reads "cause; fix".

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::model::text::quoted;

fn check<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
    fault: impl FnOnce(&T) -> Option<String>,
) -> Result<T, D::Error> {
    let value = T::deserialize(deserializer)?;
    match fault(&value) {
        Some(message) => Err(D::Error::custom(message)),
        None => Ok(value),
    }
}

pub fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    check(deserializer, |pattern: &String| {
        let error = regex::Regex::new(pattern).err()?.to_string();
        let reason = error.lines().last()?.trim_start_matches("error: ");
        Some(format!(
            "not a regular expression: {reason}; mend it, in the syntax of Rust's regex crate"
        ))
    })
}

pub fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    check(deserializer, |globs: &Vec<String>| {
        globs.iter().find_map(|glob| {
            let reason = match globset::Glob::new(glob) {
                Err(error) => error.kind().to_string(),
                Ok(_) if is_repository_path(glob) => return None,
                Ok(_) => "it would match no path".into(),
            };
            Some(format!(
                "{} is not a usable glob: {reason}; write it like \"src/**/*.cpp\"",
                quoted(glob)
            ))
        })
    })
}

pub fn is_repository_path(path: &str) -> bool {
    !path.contains('\\')
        && path.trim() == path
        && path.split('/').all(|part| !["", ".", ".."].contains(&part))
}

pub fn repository_path<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    let path = Option::<String>::deserialize(deserializer)?;
    let path = path.map(|path| path.replace('\\', "/").trim_start_matches("./").to_owned());
    match path {
        Some(path) if !is_repository_path(&path) || path.contains(char::is_control) => {
            Err(D::Error::custom(format!(
                "{} is not a path inside the repository; \
                 write it from the root with forward slashes, like \"ci/pr-set.json\"",
                quoted(&path)
            )))
        }
        path => Ok(path),
    }
}

pub fn host<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    check(deserializer, |host: &String| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-.:".contains(c);
        (host.is_empty() || !host.chars().all(allowed)).then(|| {
            format!(
                "{} is not a host name; write it like \"github.example.com\"",
                quoted(host)
            )
        })
    })
}

fn branch_fault(name: &str) -> Option<String> {
    let valid = !name.starts_with(['-', '+'])
        && !name.starts_with("refs/")
        && !name.contains(char::is_control)
        && git2::Reference::is_valid_name(&format!("refs/heads/{name}"));
    (!valid).then(|| {
        format!(
            "{} cannot be a branch; give the name that `git branch` shows",
            quoted(name)
        )
    })
}

pub fn branch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    check(deserializer, |name: &String| branch_fault(name))
}

pub fn optional_branch<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    check(deserializer, |name: &Option<String>| {
        branch_fault(name.as_deref()?)
    })
}

/// An empty prefix or ending would match everything.
pub fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    check(deserializer, |words: &Vec<String>| {
        let odd = words
            .iter()
            .find(|word| word.is_empty() || word.trim() != *word)?;
        Some(format!(
            "{} is empty or has spaces around it; remove them, or the item",
            quoted(odd)
        ))
    })
}

pub fn owners<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    check(deserializer, |owners: &Vec<String>| {
        let is_owner = |name: &str| {
            format!("{name}/x")
                .parse::<crate::model::RepoName>()
                .is_ok()
        };
        let odd = owners.iter().find(|name| !is_owner(name))?;
        Some(format!(
            "{} is not a user or an organisation; write the login alone, without @ or a repository",
            quoted(odd)
        ))
    })
}

pub fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    check(deserializer, |reason: &String| {
        reason
            .trim()
            .is_empty()
            .then(|| "the reason is empty; say why the finding is accepted".into())
    })
}

pub fn tag_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    check(deserializer, |count: &usize| {
        (!(2..=256).contains(count)).then(|| {
            format!("`max_tags` cannot be {count}; give a number from 2 (aged and newest) to 256")
        })
    })
}

/// A length of time, written like "6h" or "1h 30m".
pub mod duration {
    use std::time::Duration;

    use serde::de::{Error, Visitor};
    use serde::{Deserializer, Serializer};

    use crate::model::text::quoted;

    /// Longer than anyone means, and short enough to add to any date.
    const LONGEST: Duration = Duration::from_secs(10 * 366 * 24 * 3600);
    const FIX: &str = "write it with a unit, in quotation marks, like \"90s\", \"6h\" or \"2d\"";

    pub fn serialize<S: Serializer>(value: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(*value))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        deserializer.deserialize_str(Text)
    }

    struct Text;

    impl Visitor<'_> for Text {
        type Value = Duration;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            write!(f, "a length of time; {FIX}")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
            let cause = match humantime::parse_duration(text) {
                Ok(duration) if duration <= LONGEST => return Ok(duration),
                Ok(_) => "is more than ten years",
                Err(_) => "is not a length of time",
            };
            Err(E::custom(format!("{} {cause}; {FIX}", quoted(text))))
        }
    }
}
