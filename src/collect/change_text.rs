//! What a pull request's title and body need to know of a change to the set.

use std::collections::HashMap;

use super::simulate::evaluate_once;
use super::{Snapshot, Source};
use crate::error::Result;
use crate::model::{Pin, PinName};
use crate::report::Report;

const MAX_NICKNAME_CHARS: usize = 48;

impl Snapshot {
    /// The report on this set, as a change to `before`.
    pub async fn report_against(&self, source: &Source, before: &Self) -> Result<Report> {
        let mut change = self.clone();
        change.baseline = Some(before.set.clone());
        change.baseline_entries = Some(before.entries.clone());
        // No commit holds the change yet.
        (change.meta.head, change.meta.target) = (None, before.meta.head);
        evaluate_once(source, &change).await
    }

    /// What each pin is, in a few words: its feature in the manifest, or else its pull request's title.
    pub fn nicknames(&self) -> HashMap<PinName, String> {
        let sets = self.baseline.iter().chain([&self.set]);
        let nickname = |pin: &Pin| {
            let mut features = sets
                .clone()
                .flat_map(|set| &set.manifest)
                .flat_map(|manifest| &manifest.features);
            let feature = features.find(|(_, feature)| feature.owner == Some(pin.name()));
            let pull = self
                .pulls
                .known()
                .iter()
                .find(|(repo, pull)| pin.is_of(repo, pull.number));
            let words = feature
                .map(|(name, _)| name)
                .or(pull.map(|(_, pull)| &pull.title))?;
            Some((pin.name(), shortened(words)))
        };
        sets.clone()
            .flat_map(|set| &set.pins.pins)
            .filter_map(nickname)
            .collect()
    }
}

/// Without a prefix such as `model: add`, and cut after a whole word.
fn shortened(title: &str) -> String {
    let subject = title
        .rsplit(": ")
        .next()
        .unwrap_or(title)
        .split_whitespace();
    let mut words = subject.skip_while(|word| word.eq_ignore_ascii_case("add"));
    let mut short: String = words
        .next()
        .unwrap_or(title)
        .chars()
        .take(MAX_NICKNAME_CHARS)
        .collect();
    for word in words {
        if short.chars().count() + word.chars().count() >= MAX_NICKNAME_CHARS {
            return short + "…";
        }
        short = format!("{short} {word}");
    }
    short
}
