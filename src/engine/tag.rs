//! Everything that the nightly does on one tag.

use std::collections::BTreeMap;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::checks::Fault;
use super::contract::share_notice;
use super::{
    CONVERSION_RULE, DecidedBy, Effect, Engine, Finding, Merge, MergeStep, Mix, MixEntry, Notice,
    NoticeKind, PinOutcome, ScriptNote, TagOutcome,
};
use crate::config::NightlyRule;
use crate::error::{Error, Result};
use crate::model::{Base, CommitId, Pin, TagName};

/// The set merged onto one tag.
struct Build<'a> {
    base: &'a Base,
    mix: Mix,
    merged: Vec<&'a Pin>,
}

impl Engine {
    pub fn on_tag(&self, base: &Base, entries: &[MixEntry]) -> Result<TagOutcome> {
        let outcome = self.on_tags(std::slice::from_ref(base), entries)?.pop();
        outcome.ok_or_else(|| Error::bug("a tag has no outcome"))
    }

    /// One outcome for each of `bases`.
    pub fn on_tags(&self, bases: &[Base], entries: &[MixEntry]) -> Result<Vec<TagOutcome>> {
        let mut tags = self.before_checks(bases, entries)?;
        self.apply_checks(&mut tags, entries)?;
        Ok(tags)
    }

    /// The nightly's merges, with the model's word on the merged trees. No tag is `ok` yet.
    fn before_checks(&self, bases: &[Base], entries: &[MixEntry]) -> Result<Vec<TagOutcome>> {
        let rules = (&self.rules, self.scripts.model_key());
        let pins: Vec<_> = entries
            .iter()
            .map(|MixEntry { pin, skipped }| (&pin.repo, pin.name(), pin.commit, skipped))
            .collect();
        let keys = bases
            .iter()
            .map(|base| self.memo.key("tag", &(&rules, base, &pins)));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut outcomes: Vec<Option<TagOutcome>> = keys
            .iter()
            .map(|key| self.memo.load(key.as_ref()?))
            .collect();

        let unknown: Vec<_> = bases
            .iter()
            .zip(&outcomes)
            .filter(|(_, known)| known.is_none())
            .map(|(base, _)| base)
            .collect();
        let empty_places = outcomes
            .iter_mut()
            .zip(keys)
            .filter(|(known, _)| known.is_none());
        let worked_out = self.in_batches(&unknown, entries)?;
        for ((place, key), mut outcome) in empty_places.zip(worked_out) {
            if outcome.pins.iter().any(|pin| pin.merge.in_mix()) {
                let unread = self
                    .checks
                    .not_covered(&self.objects, &self.memo, outcome.tree)?;
                outcome.not_covered.extend(unread);
            }
            if let Some(key) = key {
                self.memo.save(&key, &outcome);
            }
            *place = Some(outcome);
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Works out as many tags at once as leave room for their contracts.
    fn in_batches(&self, bases: &[&Base], entries: &[MixEntry]) -> Result<Vec<TagOutcome>> {
        self.share_lineages(bases, entries)?;
        let mut outcomes = Vec::new();
        while let Some(left @ [_, ..]) = bases.get(outcomes.len()..) {
            if !outcomes.is_empty() {
                self.memo.forget_passing();
            }
            let (batch, _) = left.split_at(self.batch_length(left, entries)?);
            outcomes.extend(self.work_out(batch, entries)?);
        }
        Ok(outcomes)
    }

    /// Neighbouring tags ask mostly the same questions, and two threads on two tags would wait for
    /// each other's answers. So the work is shared out by file, and what is left by pin.
    fn work_out(&self, bases: &[&Base], entries: &[MixEntry]) -> Result<Vec<TagOutcome>> {
        self.merge_ahead(bases, entries)?;
        // Taken in order, so that a resolver's checkout moves by one tag at a time.
        let builds = bases.iter().enumerate().par_bridge().map(|(index, &base)| {
            let mix = self.mix_entries(base.commit, entries)?;
            let merged = entries
                .iter()
                .zip(&mix.steps)
                .filter(|(_, step)| step.merge.in_mix());
            let merged = merged.map(|(entry, _)| &entry.pin).collect();
            Ok((index, Build { base, mix, merged }))
        });
        let builds = Vec::from_iter(builds.collect::<Result<BTreeMap<_, _>>>()?.into_values());

        let on_every_tag = |(index, entry): (usize, &MixEntry)| {
            let steps = builds
                .iter()
                .filter_map(|build| Some((build, build.mix.steps.get(index)?)));
            let outcomes = steps.map(|(build, step)| self.pin_outcome(&entry.pin, step, build));
            Ok(outcomes.collect::<Result<Vec<_>>>()?.into_iter())
        };
        self.read_final_trees_ahead(&builds, entries)?;
        let by_pin = entries.par_iter().enumerate().with_max_len(1);
        let mut by_pin = by_pin.map(on_every_tag).collect::<Result<Vec<_>>>()?;
        let findings = builds.par_iter().map(|build| self.findings(build));
        let findings = findings.collect::<Result<Vec<_>>>()?;
        let outcomes =
            builds
                .iter()
                .zip(findings)
                .map(|(Build { base, mix, merged }, mut findings)| {
                    findings.extend(doubts(entries, mix));
                    let pins: Vec<_> = by_pin.iter_mut().filter_map(Iterator::next).collect();
                    Ok(TagOutcome {
                        tag: base.tag.clone(),
                        commit: base.commit,
                        tree: mix.tree,
                        mix_tag: mix_tag(&base.tag, entries),
                        ok: false,
                        not_covered: Vec::new(),
                        decided_by: DecidedBy::Model,
                        script_notes: script_notes(entries, mix),
                        pins,
                        findings,
                        unmatched_patterns: if merged.is_empty() {
                            Vec::new()
                        } else {
                            self.checks.unmatched_patterns(&self.objects, mix.tree)?
                        },
                    })
                });
        outcomes.collect()
    }

    fn read_final_trees_ahead(&self, builds: &[Build<'_>], entries: &[MixEntry]) -> Result<()> {
        let checked = builds.iter().filter(|build| self.is_checked(build));
        let checked = Vec::from_iter(checked.map(|build| build.mix.tree));
        self.checks
            .read_ahead(&self.objects, &self.memo, &checked)?;
        let mut trees = Vec::new();
        for Build { base, mix, .. } in builds {
            trees.extend([
                (base.commit, self.objects.tree_of(base.commit)?),
                (base.commit, mix.tree),
            ]);
        }
        self.judge_ahead(&trees, entries)
    }

    fn is_checked(&self, build: &Build<'_>) -> bool {
        !build.merged.is_empty() && self.scripts.rules().merge_checks != NightlyRule::Off
    }

    fn pin_outcome(&self, pin: &Pin, step: &MergeStep, build: &Build<'_>) -> Result<PinOutcome> {
        let (base, tree, merged) = (build.base.commit, build.mix.tree, &build.merged);
        let (mut contract, mut notices): (_, Vec<_>) = Default::default();
        if step.merge != Merge::Skipped {
            let is_owed = step.merge.in_mix() && self.scripts.rules().contract != NightlyRule::Off;
            (contract, notices) = self.judge(pin.commit, base, tree, is_owed)?;
            // Such a pin's diff is mostly upstream's own work.
            if !self.is_fork_based(pin.commit, base)? {
                notices.extend(share_notice(&contract, step.merge == Merge::Refused));
            }
        }
        // git drops a pin's line only through history that it shares with another pin. Otherwise a
        // lower count means that some other pin removed another copy.
        let is_lost_line = |notice: &Notice| notice.kind == NoticeKind::LostButMatchedElsewhere;
        if notices.iter().any(is_lost_line) && !self.shares_commits(pin, merged, base)? {
            notices.retain(|notice| !is_lost_line(notice));
        }
        for problem in &mut contract.problems {
            self.blame_loss(pin, problem, base, &build.mix, merged)?;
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

    pub(super) fn shares_commits(
        &self,
        pin: &Pin,
        merged: &[&Pin],
        base: CommitId,
    ) -> Result<bool> {
        let own = &self.lineage(pin.commit, base)?.own;
        for other in merged.iter().filter(|other| other.commit != pin.commit) {
            if self
                .lineage(other.commit, base)?
                .own
                .iter()
                .any(|commit| own.contains(commit))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn findings(&self, build: &Build<'_>) -> Result<Vec<Finding>> {
        let (base, tree, merged) = (build.base.commit, build.mix.tree, &build.merged);
        if !self.is_checked(build) {
            return Ok(Vec::new());
        }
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
                effect: Effect::Stops,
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

fn doubts(entries: &[MixEntry], mix: &Mix) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for (entry, step) in entries.iter().zip(&mix.steps) {
        findings.extend(step.doubts.iter().map(|doubt| Finding {
            rule: CONVERSION_RULE.into(),
            path: doubt.path.clone(),
            line: 1,
            subject: entry.pin.name().to_string(),
            message: doubt.why.into(),
            pins: vec![entry.pin.name()],
            upstream: false,
            effect: Effect::Unknown,
            standing: None,
        }));
    }
    findings
}

fn script_notes(entries: &[MixEntry], mix: &Mix) -> Vec<ScriptNote> {
    let notes = entries.iter().zip(&mix.steps).filter_map(|(entry, step)| {
        let note = step.note.clone()?;
        let message = format!("{}: {}", entry.pin.name(), note.message);
        Some(ScriptNote { message, ..note })
    });
    notes.collect()
}

/// The name that the nightly gives its release.
fn mix_tag(tag: &TagName, entries: &[MixEntry]) -> String {
    let pins = entries
        .iter()
        .filter(|entry| !entry.skipped)
        .map(|entry| &entry.pin);
    let listing: String = pins
        .map(|pin| format!("{}#{}:{}\n", pin.repo, pin.source, pin.commit))
        .collect();
    if listing.is_empty() {
        return tag.to_string();
    }
    format!("{tag}-mix-{:.7}", hex::encode(Sha256::digest(listing)))
}
