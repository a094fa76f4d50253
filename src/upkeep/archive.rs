//! Keeps each pinned commit under `refs/pins/` in the fork, out of a force-push's reach.

use serde::{Deserialize, Serialize};

use super::branches::fork;
use crate::collect::{Snapshot, Source};
use crate::error::Result;
use crate::git::{Push, PushOutcome};
use crate::github::redact;
use crate::model::{CommitId, PinName};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archived {
    pub kept: Vec<CommitId>,
    pub failed: Vec<Unarchived>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unarchived {
    pub pin: PinName,
    pub commit: CommitId,
    /// For a refused push, GitHub's own words.
    pub reason: String,
}

/// Mirrors the pins that ship. No ref is ever moved or deleted.
pub async fn archive(source: &Source, snapshot: &Snapshot) -> Result<Archived> {
    let (fork, remote) = (fork(snapshot)?, source.fresh_remote().await?);
    let mut refs = (source.mirror.remote_refs(&remote, fork, &["refs/pins/*"])).await?;
    let mut failed = Vec::new();
    for pin in (snapshot.entries.iter().filter(|entry| !entry.skipped)).map(|entry| &entry.pin) {
        let name = format!("refs/pins/{}", pin.commit);
        let reason = match refs.get(&name) {
            Some(held) if *held == pin.commit => continue,
            // No ruleset can protect these refs, so any writer could have done this.
            Some(other) => format!("{name} points at {}; delete that ref", other.short()),
            None => {
                let push = Push {
                    commit: pin.commit,
                    to: &name,
                    expected: None,
                    objects: &[],
                };
                // One push each: GitHub refuses by what a commit holds, such as a workflow file.
                match source.mirror.push(&remote, fork, &push).await? {
                    PushOutcome::Pushed => {
                        refs.insert(name, pin.commit);
                        continue;
                    }
                    PushOutcome::Moved => format!("someone else created {name} meanwhile"),
                    PushOutcome::Refused(words) => {
                        format!("GitHub refused the push: {}", redact(&words))
                    }
                }
            }
        };
        failed.push(Unarchived {
            pin: pin.name(),
            commit: pin.commit,
            reason,
        });
    }
    let kept = (snapshot.entries.iter().map(|entry| entry.pin.commit))
        .filter(|commit| refs.get(&format!("refs/pins/{commit}")) == Some(commit))
        .collect();
    Ok(Archived { kept, failed })
}
