//! What a snapshot gives to build.

use super::Snapshot;
use crate::builds::{BuildPlan, Fork};
use crate::engine::MixEntry;
use crate::engine::calls::{ForkCommits, fork_folder};

/// A plan may travel in a job, and tags this old are past any bisection.
const MAX_TAGS: usize = 1000;

impl Snapshot {
    pub fn plan(&self) -> BuildPlan {
        let merged = |entries: &Vec<MixEntry>| {
            let kept = entries.iter().filter(|entry| !entry.skipped);
            kept.map(|entry| entry.pin.clone()).collect()
        };
        let tags = self
            .candidates
            .iter()
            .skip(self.candidates.len().saturating_sub(MAX_TAGS));
        BuildPlan {
            bases: self.meta.bases.clone(),
            tip: self.tip,
            tags: tags
                .map(|tag| (tag.base.tag.clone(), tag.base.commit))
                .collect(),
            pins: merged(&self.entries),
            target: self.baseline_entries.as_ref().map(merged),
            manifest: self.set.manifest.clone(),
            probes: self.config.probe.clone(),
            fork: Fork {
                commits: self.meta.head.map(|head| ForkCommits {
                    head,
                    target: self.meta.target,
                }),
                ids: self.fork_ids.clone(),
                set_folder: fork_folder(&self.meta.set_path).into(),
                ..Fork::default()
            },
            scripts: self.scripts.for_merging(),
            left_out: Vec::new(),
            compile_scope: Default::default(),
        }
    }
}
