//! Keeps each pinned commit under `refs/pins/` in the fork, out of a force-push's reach.

use std::collections::BTreeMap;

use crate::collect::{Snapshot, Source};
use crate::decide::{Archived, Unarchived};
use crate::error::Result;
use crate::git::{Mirror, Push, PushOutcome};
use crate::github::redact;

/// Mirrors the pins that ship. No ref is ever moved or deleted.
pub async fn archive(source: &Source, snapshot: &Snapshot) -> Result<Archived> {
    let (fork, remote) = (snapshot.fork()?, source.fresh_remote().await?);
    let mut refs = source
        .mirror
        .remote_refs(&remote, fork, &["refs/pins/*"])
        .await?;
    let shipped = snapshot.entries.iter().filter(|entry| !entry.skipped);
    let pins: Vec<_> = shipped.map(|entry| &entry.pin).collect();
    let missing: BTreeMap<_, _> = pins
        .iter()
        .map(|pin| (Mirror::archive_ref(pin.commit), pin.commit))
        .filter(|(name, _)| !refs.contains_key(name))
        .collect();
    let pushes: Vec<_> = missing
        .iter()
        .map(|(name, commit)| Push {
            commit: *commit,
            to: name,
            expected: None,
            objects: &[],
        })
        .collect();
    let outcomes = source.mirror.push_all(&remote, fork, &pushes).await?;
    let mut refusals = BTreeMap::new();
    for (push, outcome) in pushes.iter().zip(outcomes) {
        match outcome {
            PushOutcome::Pushed => {
                refs.insert(push.to.into(), push.commit);
            }
            PushOutcome::Refused(words) => {
                refusals.insert(push.commit, words);
            }
            PushOutcome::Moved => {}
        }
    }
    let mut failed = Vec::new();
    for pin in pins {
        let name = Mirror::archive_ref(pin.commit);
        let reason = match (refs.get(&name), refusals.get(&pin.commit)) {
            (Some(held), _) if *held == pin.commit => continue,
            // No ruleset can protect these refs, so any writer could have done this.
            (Some(other), _) => format!("{name} points at {}; delete that ref", other.short()),
            (None, Some(words)) => format!("GitHub refused the push: {}", redact(words)),
            (None, None) => format!("someone else created {name} meanwhile"),
        };
        failed.push(Unarchived {
            pin: pin.name(),
            commit: pin.commit,
            reason,
        });
    }
    let kept = snapshot
        .entries
        .iter()
        .map(|entry| entry.pin.commit)
        .filter(|commit| refs.get(&Mirror::archive_ref(*commit)) == Some(commit))
        .collect();
    Ok(Archived { kept, failed })
}
