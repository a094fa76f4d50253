//! What one changed file is owed, and how much of that another version of the file has.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::text::is_owed;
use crate::error::Result;
use crate::git::{File, FileChange, LineDiff};
use crate::sim::Engine;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    /// Each distinct line once, in the order that the pin added them.
    pub lines: Vec<OwedLine>,
    pub names: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OwedLine {
    pub text: String,
    /// How often the pin added it.
    pub times: usize,
    /// How often it stands as a whole line before the pin, and with it.
    pub before: u32,
    pub after: u32,
}

/// Lists in the order of the claim's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Presence {
    /// `None` if the text is nowhere in the file; else how often it stands as a whole line.
    pub lines: Vec<Option<u32>>,
    pub names: Vec<bool>,
}

impl Engine {
    pub(super) fn claim(&self, change: &FileChange) -> Result<Arc<Claim>> {
        let Some(new) = change.new else {
            return Ok(Arc::default());
        };
        let question = (change.old, new, &self.rules.contract.symbol_prefixes);
        self.memo.get_or("claim", &question, || {
            let old = change
                .old
                .map_or(Ok(Vec::new()), |old| self.objects.content(old))?;
            let new = self.objects.content(new)?;
            let added = LineDiff::between(&old, &new)?.added;
            let names: BTreeSet<_> = added.iter().flat_map(|line| self.names.on(line)).collect();

            let mut times = HashMap::new();
            let mut texts = Vec::new();
            for line in added
                .iter()
                .map(|line| line.trim())
                .filter(|line| is_owed(line))
            {
                *times.entry(line).or_insert_with(|| {
                    texts.push(line);
                    0
                }) += 1;
            }
            let counts = whole_lines(&texts, &text(&old))
                .into_iter()
                .zip(whole_lines(&texts, &text(&new)));
            let lines = texts
                .iter()
                .zip(counts)
                .map(|(&line, (before, after))| OwedLine {
                    text: line.into(),
                    times: times.get(line).copied().unwrap_or(1),
                    before,
                    after,
                });
            Ok(Claim {
                lines: lines.collect(),
                names: names.into_iter().collect(),
            })
        })
    }

    /// How much of `claim`, which is that of `change`, is in `file`. No file has none of it.
    pub(super) fn presence(
        &self,
        change: &FileChange,
        claim: &Claim,
        file: Option<File>,
    ) -> Result<Arc<Presence>> {
        let Some(file) = file.filter(|_| !claim.lines.is_empty() || !claim.names.is_empty()) else {
            return Ok(Arc::new(Presence {
                lines: vec![None; claim.lines.len()],
                names: vec![false; claim.names.len()],
            }));
        };
        if Some(file) == change.new {
            let lines = claim.lines.iter().map(|line| Some(line.after)).collect();
            return Ok(Arc::new(Presence {
                lines,
                names: vec![true; claim.names.len()],
            }));
        }
        let question = (
            change.old,
            change.new,
            file,
            &self.rules.contract.symbol_prefixes,
        );
        self.memo.get_or("presence", &question, || {
            let content = self.objects.content(file)?;
            let content = text(&content);
            let has = |part: &str| memmem::find(content.as_bytes(), part.as_bytes()).is_some();
            let texts: Vec<_> = claim.lines.iter().map(|line| line.text.as_str()).collect();
            let lines = texts
                .iter()
                .zip(whole_lines(&texts, &content))
                .map(|(line, count)| (count > 0 || has(line)).then_some(count));
            Ok(Presence {
                lines: lines.collect(),
                names: claim.names.iter().map(|name| has(name)).collect(),
            })
        })
    }
}

/// The strict check is several times faster than the lossy one.
fn text(content: &[u8]) -> Cow<'_, str> {
    str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Cow::Borrowed)
}

/// How often each of the distinct `wanted` is a whole trimmed line of `content`.
fn whole_lines(wanted: &[&str], content: &str) -> Vec<u32> {
    let mut counts: HashMap<_, u32> = wanted.iter().map(|&line| (line, 0)).collect();
    // Most lines can be told apart by their length, which saves hashing them.
    let mut lengths = [false; 256];
    for line in wanted {
        lengths[line.len() % 256] = true;
    }
    for line in content
        .split('\n')
        .map(str::trim)
        .filter(|line| lengths[line.len() % 256])
    {
        if let Some(count) = counts.get_mut(line) {
            *count += 1;
        }
    }
    wanted
        .iter()
        .map(|line| counts.get(line).copied().unwrap_or(0))
        .collect()
}
