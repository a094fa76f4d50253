//! Runs the fork's contract and checks on final trees, and lets them overrule the model.

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::checkout::REPORT_FILE;
use super::choice::joined;
use super::findings::{Checked, adopt_contract, adopt_findings, reported_problems};
use super::output::clipped;
use crate::config::{NightlyRule, ScriptCommand};
use crate::engine::{DecidedBy, Engine, Entry, PinOutcome, TagOutcome};
use crate::error::Result;
use crate::model::{CommitId, Pin};
use crate::pinfile::entry_url;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    MergeChecks,
    Contract,
    Extra,
}

#[derive(Clone, Copy)]
struct Check<'a> {
    kind: Kind,
    command: &'a ScriptCommand,
}

impl Engine {
    /// The checks take seconds, so they run on the first and the last of `tags`, on those at `also`,
    /// and on any whose failure neither end confirms. Once one differs from the model, they run on all.
    pub(in crate::engine) fn apply_checks(
        &self,
        tags: &mut [TagOutcome],
        entries: &[Entry],
        also: &[CommitId],
    ) -> Result<()> {
        let rules = self.scripts.rules();
        let checks: Vec<_> = [
            (Kind::MergeChecks, rules.merge_checks.command()),
            (Kind::Contract, rules.contract.command()),
        ]
        .into_iter()
        .chain((rules.extra_checks.iter()).map(|command| (Kind::Extra, Some(command))))
        .filter_map(|(kind, command)| {
            Some(Check {
                kind,
                command: command?,
            })
        })
        .collect();

        let faults: Vec<_> = tags.iter().map(modelled_faults).collect();
        let has_pins = |tag: &TagOutcome| tag.pins.iter().any(|pin| pin.merge.in_mix());
        let open: Vec<_> = (0..tags.len())
            .filter(|&index| !checks.is_empty() && has_pins(&tags[index]))
            .collect();
        let ends: Vec<_> = open
            .first()
            .into_iter()
            .chain(open.last())
            .copied()
            .collect();
        let (first, mut rest): (Vec<_>, Vec<_>) = open.into_iter().partition(|index| {
            let is_at_an_end = |fault| ends.iter().any(|&end| faults[end].contains(fault));
            ends.contains(index)
                || also.contains(&tags[*index].commit)
                || !faults[*index].iter().all(is_at_an_end)
        });
        if !self.overrule(tags, &first, &checks, entries)? {
            self.overrule(tags, &std::mem::take(&mut rest), &checks, entries)?;
        }

        let all_own = (rules.rules().iter()).all(|(_, rule)| **rule != NightlyRule::BuiltIn);
        let names: Vec<_> = checks.iter().map(|check| check.command.name()).collect();
        for (index, tag) in tags.iter_mut().enumerate() {
            tag.ok = tag.findings.is_empty() && !tag.pins.iter().any(PinOutcome::failed);
            if rest.contains(&index) {
                tag.not_covered.push(format!(
                    "{} on the tags between the first and the last: pinset's built-in model \
                     agreed on those two, and decided the others.",
                    joined(&names, "and")
                ));
            } else if all_own {
                tag.decided_by = DecidedBy::Scripts;
            }
        }
        Ok(())
    }

    /// Runs every check on the tags at `indices`. True if the model had said the same.
    fn overrule(
        &self,
        tags: &mut [TagOutcome],
        indices: &[usize],
        checks: &[Check],
        entries: &[Entry],
    ) -> Result<bool> {
        let jobs: Vec<_> = (indices.iter())
            .flat_map(|&index| checks.iter().map(move |&check| (index, check)))
            .collect();
        let results = (jobs.par_iter().with_max_len(1))
            .map(|&(index, check)| self.run_check(check, &tags[index], entries))
            .collect::<Result<Vec<_>>>()?;
        let mut agreed = true;
        for (&(index, check), checked) in jobs.iter().zip(results) {
            let (tag, ran) = (&mut tags[index], &checked.ran);
            let script = self.scripts.path_of(check.command);
            let differences = match check.kind {
                Kind::Contract => adopt_contract(tag, &checked, &script),
                Kind::MergeChecks => {
                    let modelled = std::mem::take(&mut tag.findings);
                    adopt_findings(tag, modelled, ran, "merge_checks", &script)
                }
                Kind::Extra => adopt_findings(tag, Vec::new(), ran, &ran.name, &script),
            };
            agreed &= differences.is_empty();
            tag.script_notes
                .extend(differences.into_iter().map(|it| ran.note(it)));
        }
        Ok(agreed)
    }

    fn run_check(&self, check: Check, tag: &TagOutcome, entries: &[Entry]) -> Result<Arc<Checked>> {
        let merged = entries
            .iter()
            .zip(&tag.pins)
            .filter(|(_, it)| it.merge.in_mix());
        let listing = merged.map(|(entry, _)| self.listed(&entry.pin));
        let listing = Value::Array(listing.collect::<Result<_>>()?).to_string();
        // A base that is named by a commit, or by what git would not take as a tag, is its id.
        let reference = Some(format!("refs/tags/{}", tag.tag)).filter(|name| {
            git2::Reference::is_valid_name(name)
                && !tag.commit.to_string().starts_with(tag.tag.as_str())
        });
        let name = (reference.as_ref()).map_or(tag.commit.to_string(), |_| tag.tag.to_string());
        let arguments = match check.kind {
            Kind::MergeChecks => vec!["--root", "."],
            Kind::Contract => vec![
                "--root",
                ".",
                "--base",
                &name,
                "--prs-json",
                &listing,
                "--report",
                REPORT_FILE,
            ],
            Kind::Extra => Vec::new(),
        };
        let history = (check.kind != Kind::MergeChecks).then_some((&name, tag.commit, &listing));
        let question = (
            &self.scripts.identity,
            check.command,
            &arguments,
            tag.tree,
            history,
        );
        self.memo.get_or("script-check", &question, || {
            let mix = self.mix_entries(tag.commit, entries)?;
            self.in_checkout(None, |checkout| {
                checkout.reset(&self.objects, mix.commit, mix.tree)?;
                if let Some(reference) = &reference {
                    checkout
                        .write_git_file("packed-refs", &format!("{} {reference}\n", tag.commit))?;
                }
                let time = self.scripts.rules().check_timeout;
                let tag = history.map(|_| name.as_str());
                Ok(Checked {
                    ran: checkout.run(check.command, tag, &arguments, time)?,
                    problems: reported_problems(&checkout.report()),
                })
            })
        })
    }

    /// The engine is offline, so the commit's subject stands in for the pull request's title.
    fn listed(&self, pin: &Pin) -> Result<Value> {
        let (host, repo, commit) = (&self.scripts.nightly.host, &pin.repo, &pin.commit);
        Ok(json!({
            "repo": repo,
            "number": pin.pull(),
            "sha": commit,
            "url": pin.pull().map(|number| entry_url(host, repo, number, commit)),
            "title": clipped(&self.objects.commit(*commit)?.subject),
        }))
    }
}

/// What the model's contract and checks hold against a tag, apart from line numbers.
fn modelled_faults(tag: &TagOutcome) -> Vec<[String; 2]> {
    let findings = (tag.findings.iter()).map(|it| [it.path.clone(), it.subject.clone()]);
    let problems = tag.pins.iter().flat_map(|pin| {
        (pin.contract.problems.iter()).map(|it| [it.path.clone(), pin.pin.to_string()])
    });
    findings.chain(problems).collect()
}
