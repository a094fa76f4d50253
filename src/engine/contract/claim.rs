//! What one changed file is owed, and how much of that another version of the file has.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::search::found_in;
use super::text::is_owed;
use crate::engine::Engine;
use crate::error::Result;
use crate::git::{Compared, File, FileChange, Versions};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    /// Each distinct line once, in the order that the pin added them.
    pub lines: Vec<OwedLine>,
    pub names: Vec<String>,
    /// How much of it the file had before the pin.
    before: Arc<Presence>,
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
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Presence {
    /// `None` if the text is nowhere in the file; else how often it stands as a whole line.
    pub lines: Vec<Option<u32>>,
    pub names: Vec<bool>,
}

impl Engine {
    pub(super) fn claim(
        &self,
        versions: &mut Versions<'_>,
        change: &FileChange,
    ) -> Result<Arc<Claim>> {
        if change.new.is_none() {
            return Ok(Arc::default());
        }
        let question = (change.old, change.new, &self.rules.contract.symbol_prefixes);
        self.memo.get_or_read("claim", &question, || {
            versions.compare(change, |compared| {
                let Compared {
                    diff,
                    old,
                    new,
                    removed,
                } = compared;
                let names: BTreeSet<_> = diff
                    .added
                    .iter()
                    .flat_map(|line| self.names.on(line))
                    .collect();
                let names: Vec<_> = names.into_iter().collect();
                let mut times = HashMap::default();
                let mut texts = Vec::new();
                for line in diff
                    .added
                    .iter()
                    .map(|line| line.trim())
                    .filter(|line| is_owed(line))
                {
                    *times.entry(line).or_insert_with(|| {
                        texts.push(line);
                        0
                    }) += 1;
                }
                let before = Presence::of(&texts, &names, old)?;
                let counts = before.lines.iter().zip(whole_lines(&texts, &text(removed)));
                let lines = texts.iter().zip(counts).map(|(&line, (before, removed))| {
                    let (before, times) =
                        (before.unwrap_or(0), times.get(line).copied().unwrap_or(1));
                    OwedLine {
                        text: line.into(),
                        times: times as usize,
                        before,
                        after: (before + times).saturating_sub(removed),
                    }
                });
                let claim = Claim {
                    lines: lines.collect(),
                    names,
                    before: Arc::new(before),
                };
                Ok((claim, old.len() + new.len()))
            })?
        })
    }

    /// How much of `claim`, which is that of `change`, is in `file`. No file has none of it.
    pub(super) fn presence(
        &self,
        versions: &mut Versions<'_>,
        change: &FileChange,
        claim: &Claim,
        file: Option<File>,
    ) -> Result<Arc<Presence>> {
        if file == change.old || (claim.lines.is_empty() && claim.names.is_empty()) {
            return Ok(Arc::clone(&claim.before));
        }
        if file == change.new {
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
        self.memo.get_or_read("presence", &question, || {
            let texts: Vec<_> = claim.lines.iter().map(|line| line.text.as_str()).collect();
            versions.read(file, |content| {
                Ok((Presence::of(&texts, &claim.names, content)?, content.len()))
            })?
        })
    }
}

impl Presence {
    fn of(lines: &[&str], names: &[String], content: &[u8]) -> Result<Self> {
        let content = text(content);
        let counts = whole_lines(lines, &content);
        let not_whole = lines.iter().zip(&counts).filter(|(_, count)| **count == 0);
        let sought: Vec<_> = not_whole
            .map(|(line, _)| *line)
            .chain(names.iter().map(String::as_str))
            .collect();
        let mut found = found_in(content.as_bytes(), &sought)?.into_iter();
        Ok(Self {
            lines: counts
                .iter()
                .map(|&count| (count > 0 || found.next() == Some(true)).then_some(count))
                .collect(),
            names: found.collect(),
        })
    }
}

/// The strict check is several times faster than the lossy one.
fn text(content: &[u8]) -> Cow<'_, str> {
    str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Cow::Borrowed)
}

/// How often each of the distinct owed lines `wanted` is a whole trimmed line of `content`.
fn whole_lines(wanted: &[&str], content: &str) -> Vec<u32> {
    // Most lines end unlike all that are wanted, which saves trimming and hashing them. An owed
    // line is longer than this ending, so indentation has no part in it.
    let sketch = |line: &str| {
        let ending = line.as_bytes().last_chunk();
        let ending = ending.map_or(0, |ending| u64::from_le_bytes(*ending));
        (ending.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize
    };
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut sketches = [false; 1 << 12];
    let mut counts = HashMap::default();
    for &line in wanted {
        sketches[sketch(line)] = true;
        counts.insert(line, 0);
    }
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', content.as_bytes()).chain([content.len()]) {
        let mut line = content.get(start..end).unwrap_or_default();
        start = end + 1;
        if !matches!(line.as_bytes(), [] | [.., b'!'..=b'~']) {
            line = line.trim_end();
        }
        if sketches[sketch(line)]
            && let Some(count) = counts.get_mut(line.trim_ascii_start().trim_start())
        {
            *count += 1;
        }
    }
    wanted
        .iter()
        .map(|line| counts.get(line).copied().unwrap_or(0))
        .collect()
}
