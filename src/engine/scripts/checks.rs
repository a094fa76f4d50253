//! Runs the fork's contract and checks on final trees, and lets them overrule the model.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::checkout::REPORT_FILE;
use super::choice::MissingScript;
use super::findings::{Checked, adopt_contract, adopt_findings, finding, reported_problems};
use super::output::clipped;
use crate::config::{NightlyRule, ScriptCommand};
use crate::engine::{
    CONVERSION_RULE, DecidedBy, Effect, Engine, Finding, MixEntry, ScriptNote, TagOutcome,
};
use crate::error::{ErrorKind, Result};
use crate::model::Pin;
use crate::pinfile::entry_url;

pub const MISSING_SCRIPT_RULE: &str = "missing-script";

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
    /// Runs every check on every tag that has a pin in it, side by side, and concludes each tag.
    pub(in crate::engine) fn apply_checks(
        &self,
        tags: &mut [TagOutcome],
        entries: &[MixEntry],
    ) -> Result<()> {
        let rules = self.scripts.rules();
        let checks: Vec<_> = [
            (Kind::MergeChecks, rules.merge_checks.command()),
            (Kind::Contract, rules.contract.command()),
        ]
        .into_iter()
        .chain(
            rules
                .extra_checks
                .iter()
                .map(|command| (Kind::Extra, Some(command))),
        )
        .filter_map(|(kind, command)| {
            Some(Check {
                kind,
                command: command?,
            })
        })
        .collect();

        let jobs: Vec<_> = (0..tags.len())
            .filter(|&index| has_pins(&tags[index]))
            .flat_map(|index| checks.iter().map(move |&check| (index, check)))
            .collect();
        // Taken in order, so that a checkout moves by one tag at a time.
        let results = jobs
            .iter()
            .enumerate()
            .par_bridge()
            .map(|(place, &(index, check))| {
                Ok((place, self.run_check(check, &tags[index], entries)?))
            });
        let results = results.collect::<Result<BTreeMap<_, _>>>()?;
        for finding in tags.iter_mut().flat_map(|tag| &mut tag.findings) {
            if finding.rule != CONVERSION_RULE {
                finding.effect = self.effect_of(Kind::MergeChecks);
            }
        }
        for (&(index, check), checked) in jobs.iter().zip(results.values()) {
            match &**checked {
                Ok(checked) => self.overrule(&mut tags[index], check, checked),
                Err(why) => tags[index].script_notes.push(ScriptNote {
                    message: format!("{why}; the nightly does not call it, so the model stood in"),
                    crashed: false,
                    output: Vec::new(),
                }),
            }
        }
        let all_own = rules
            .rules()
            .iter()
            .all(|(_, rule)| **rule != NightlyRule::BuiltIn);
        for tag in tags {
            self.weigh_by_the_workflow(tag);
            if all_own {
                tag.decided_by = DecidedBy::Scripts;
            }
            tag.conclude();
        }
        Ok(())
    }

    fn overrule(&self, tag: &mut TagOutcome, check: Check, checked: &Checked) {
        let (script, ran) = (self.scripts.path_of(check.command), &checked.ran);
        let known = tag.findings.len();
        let (differences, first_new) = match check.kind {
            Kind::Contract => (adopt_contract(tag, checked, &script), known),
            Kind::MergeChecks => {
                let is_modelled = |finding: &mut Finding| finding.rule != CONVERSION_RULE;
                let modelled = tag.findings.extract_if(.., is_modelled).collect();
                let kept = tag.findings.len();
                (
                    adopt_findings(tag, modelled, ran, "merge_checks", &script),
                    kept,
                )
            }
            Kind::Extra => (
                adopt_findings(tag, Vec::new(), ran, &ran.name, &script),
                known,
            ),
        };
        for finding in &mut tag.findings[first_new..] {
            finding.effect = self.effect_of(check.kind);
        }
        let notes = differences
            .into_iter()
            .map(|difference| ran.note(difference));
        tag.script_notes.extend(notes);
    }

    fn effect_of(&self, kind: Kind) -> Effect {
        let uncalled = &self.scripts.nightly.uncalled;
        match kind {
            Kind::Contract if uncalled.contract => Effect::Advisory,
            Kind::MergeChecks if uncalled.merge_checks => Effect::Advisory,
            _ => Effect::Stops,
        }
    }

    /// A script that the workflow calls and the fork lacks stops it, unless nothing is merged. The
    /// resolver is called only for a conflict, and each of those is refused already.
    fn weigh_by_the_workflow(&self, tag: &mut TagOutcome) {
        for pin in &mut tag.pins {
            pin.contract.effect = self.effect_of(Kind::Contract);
        }
        for MissingScript { path, is_resolver } in &self.scripts.nightly.missing {
            let text = "the nightly's workflow calls this script, and the fork does not have it";
            let stops = has_pins(tag) && !is_resolver;
            tag.findings.push(Finding {
                effect: if stops {
                    Effect::Stops
                } else {
                    Effect::Advisory
                },
                ..finding(MISSING_SCRIPT_RULE, path, 1, text)
            });
        }
    }

    /// The inner error says why a check that cannot stop the nightly gave no answer.
    fn run_check(
        &self,
        check: Check,
        tag: &TagOutcome,
        entries: &[MixEntry],
    ) -> Result<Arc<Result<Checked, String>>> {
        let merged = entries
            .iter()
            .zip(&tag.pins)
            .filter(|(_, outcome)| outcome.merge.in_mix());
        let listing = merged.map(|(entry, _)| self.listed(&entry.pin));
        let listing = Value::Array(listing.collect::<Result<_>>()?).to_string();
        // A base that is named by a commit, or by what git would not take as a tag, is its id.
        let reference = Some(format!("refs/tags/{}", tag.tag)).filter(|name| {
            git2::Reference::is_valid_name(name)
                && !tag.commit.to_string().starts_with(tag.tag.as_str())
        });
        let name = reference
            .as_ref()
            .map_or(tag.commit.to_string(), |_| tag.tag.to_string());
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
                let is_advisory = self.effect_of(check.kind) == Effect::Advisory;
                match checkout.run(check.command, tag, &arguments, time) {
                    Err(error) if is_advisory && error.kind == ErrorKind::Input => {
                        Ok(Err(error.cause))
                    }
                    ran => Ok(Ok(Checked {
                        ran: ran?,
                        problems: reported_problems(&checkout.report()),
                    })),
                }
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

fn has_pins(tag: &TagOutcome) -> bool {
    tag.pins.iter().any(|pin| pin.merge.in_mix())
}
