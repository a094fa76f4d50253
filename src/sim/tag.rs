//! Everything that the nightly does on one tag.

use sha2::{Digest, Sha256};

use super::checks::Fault;
use super::contract::share_notice;
use super::{Base, Engine, Entry, Finding, Merge, PinOutcome, Step, TagOutcome};
use crate::error::Result;
use crate::names::{CommitId, TagName, TreeId};
use crate::set::Pin;

impl Engine {
    pub fn on_tag(&self, base: &Base, entries: &[Entry]) -> Result<TagOutcome> {
        let pins: Vec<_> = entries
            .iter()
            .map(|Entry { pin, skipped }| (&pin.repo, pin.number, pin.commit, skipped))
            .collect();
        let question = (&self.rules, &base.tag, base.commit, pins);
        let outcome = self
            .memo
            .get_or("tag", &question, || self.work_out(base, entries))?;
        Ok(TagOutcome::clone(&outcome))
    }

    fn work_out(&self, base: &Base, entries: &[Entry]) -> Result<TagOutcome> {
        let mix = self.mix_entries(base.commit, entries)?;
        let steps = || entries.iter().map(|entry| &entry.pin).zip(&mix.steps);
        let merged: Vec<_> = steps()
            .filter(|(_, step)| step.merge.in_mix())
            .map(|(pin, _)| pin)
            .collect();
        let pins =
            steps().map(|(pin, step)| self.pin_outcome(pin, step, base.commit, mix.tree, &merged));
        let pins = pins.collect::<Result<Vec<_>>>()?;
        let findings = if merged.is_empty() {
            Vec::new()
        } else {
            self.findings(base.commit, mix.tree, &merged)?
        };
        Ok(TagOutcome {
            tag: base.tag.clone(),
            commit: base.commit,
            tree: mix.tree,
            mix_tag: mix_tag(&base.tag, entries),
            ok: findings.is_empty() && !pins.iter().any(PinOutcome::failed),
            not_covered: mix
                .steps
                .iter()
                .flat_map(|step| step.not_covered.clone())
                .collect(),
            pins,
            findings,
        })
    }

    fn pin_outcome(
        &self,
        pin: &Pin,
        step: &Step,
        base: CommitId,
        tree: TreeId,
        merged: &[&Pin],
    ) -> Result<PinOutcome> {
        let (mut contract, mut notices) = Default::default();
        if step.merge != Merge::Skipped {
            (contract, notices) = self.judge(pin.commit, base, tree, step.merge.in_mix())?;
            // Such a pin's diff is mostly upstream's own work.
            if !self.is_fork_based(pin.commit, base)? {
                notices.extend(share_notice(&contract, step.merge == Merge::Refused));
            }
        }
        for problem in &mut contract.problems {
            for other in merged {
                if self.is_stacked_on(other.commit, pin.commit, base)?
                    && self.rewrote(other.commit, problem)?
                {
                    problem.message +=
                        &format!(", rewritten by {}, which is stacked on it", other.name());
                    problem.rewritten_by = Some(other.name());
                    break;
                }
            }
        }
        Ok(PinOutcome {
            pin: pin.name(),
            sha: pin.commit,
            merge: step.merge,
            noop: step.noop,
            reason: step.reason.clone(),
            conflicts: step.conflicts.clone(),
            contract,
            cause: None,
            notices,
            standing: None,
        })
    }

    fn findings(&self, base: CommitId, tree: TreeId, merged: &[&Pin]) -> Result<Vec<Finding>> {
        let faults = self.checks.run(&self.objects, &self.memo, tree)?;
        if faults.is_empty() {
            return Ok(Vec::new());
        }
        let upstream_faults =
            self.checks
                .run(&self.objects, &self.memo, self.objects.tree_of(base)?)?;
        let finding = |fault: Fault| {
            let same = |other: &Fault| {
                (&other.rule, &other.path, &other.subject)
                    == (&fault.rule, &fault.path, &fault.subject)
            };
            let upstream = upstream_faults.iter().any(same);
            let involved = if upstream {
                Vec::new()
            } else {
                self.involved(&fault, base, merged)?
            };
            Ok(Finding {
                rule: fault.rule,
                path: fault.path,
                line: fault.line,
                subject: fault.subject,
                message: fault.message,
                pins: involved.into_iter().map(Pin::name).collect(),
                upstream,
                standing: None,
            })
        };
        faults.into_iter().map(finding).collect()
    }

    /// The pins whose added lines name the fault's subject, or else all that changed its files.
    fn involved<'a>(
        &self,
        fault: &Fault,
        base: CommitId,
        merged: &[&'a Pin],
    ) -> Result<Vec<&'a Pin>> {
        let (mut touching, mut naming) = (Vec::new(), Vec::new());
        for &pin in merged {
            for change in &self.contract(pin.commit, base)?.changes {
                let path = change.path.to_string();
                if path == fault.path || fault.other_paths.contains(&path) {
                    touching.push(pin);
                    let names_it = self
                        .objects
                        .line_diff(change)?
                        .added
                        .iter()
                        .any(|line| line.contains(&fault.subject));
                    // Any change to the other file, such as a new enumerator, can be the cause.
                    if names_it || path != fault.path {
                        naming.push(pin);
                    }
                }
            }
        }
        let mut involved = if naming.is_empty() { touching } else { naming };
        involved.dedup();
        Ok(involved)
    }
}

/// The name that the nightly gives its release.
fn mix_tag(tag: &TagName, entries: &[Entry]) -> String {
    let pins = entries
        .iter()
        .filter(|entry| !entry.skipped)
        .map(|entry| &entry.pin);
    let listing: String = pins
        .map(|pin| format!("{}#{}:{}\n", pin.repo, pin.number, pin.commit))
        .collect();
    if listing.is_empty() {
        return tag.to_string();
    }
    format!("{tag}-mix-{:.7}", hex::encode(Sha256::digest(listing)))
}
