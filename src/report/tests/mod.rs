//! Made-up outcomes, for testing the decisions and the rendering without git.

mod builds;
mod hostile;
mod size;
mod verdicts;

use super::{Parts, ReportMeta};
use crate::engine::audit::{AuditRow, Level};
use crate::engine::{
    Conflict, ContractOutcome, ContractProblem, Decision, Finding, Hunk, Merge, PinOutcome,
    ProblemKind, Simulation, TagOutcome,
};
use crate::model::{CommitId, Pin, PinName, PrNumber, SelectedBase, TagName, TreeId};

fn name(pin: u8) -> PinName {
    format!("upstream#{pin}").parse().unwrap()
}

fn tag_name(tag: u8) -> TagName {
    format!("b{tag}").parse().unwrap()
}

fn clean(pin: u8) -> PinOutcome {
    PinOutcome {
        pin: name(pin),
        sha: CommitId([pin; 20]),
        merge: Merge::Clean,
        noop: false,
        reason: None,
        conflicts: Vec::new(),
        contract: ContractOutcome {
            intact: Some(true),
            ..ContractOutcome::default()
        },
        cause: None,
        notices: Vec::new(),
        standing: None,
    }
}

fn conflict(path: &str, text: &str, decision: Decision) -> Conflict {
    Conflict {
        path: path.into(),
        resolved: decision.resolves(),
        reason: text.into(),
        hunks: vec![Hunk {
            line: 7,
            ours: text.into(),
            base: text.into(),
            theirs: text.into(),
            decision,
        }],
        hunks_left_out: 0,
    }
}

fn refused(pin: u8, paths: &[&str]) -> PinOutcome {
    let file = |path: &&str| conflict(path, "int limit = 1;\n", Decision::EditedBase);
    PinOutcome {
        merge: Merge::Refused,
        conflicts: paths.iter().map(file).collect(),
        contract: ContractOutcome::default(),
        ..clean(pin)
    }
}

fn losing(pin: u8, path: &str, lines: &[&str]) -> PinOutcome {
    let mut outcome = clean(pin);
    outcome.contract.intact = Some(false);
    outcome.contract.problems.push(ContractProblem {
        kind: ProblemKind::Lines,
        path: path.into(),
        missing: lines.iter().map(|&line| line.into()).collect(),
        rewritten_by: None,
        overwritten_by: None,
        message: lines.join(", "),
    });
    outcome
}

fn finding(subject: &str, line: u32) -> Finding {
    Finding {
        rule: "duplicate-key".into(),
        path: "names.py".into(),
        line,
        subject: subject.into(),
        message: subject.into(),
        pins: vec![name(1)],
        upstream: false,
        effect: Default::default(),
        standing: None,
    }
}

fn audit_row(rule: &str, level: Level, pin: u8) -> AuditRow {
    AuditRow {
        rule: rule.into(),
        level,
        pin: Some(name(pin)),
        sha: Some(CommitId([pin; 20])),
        path: None,
        line: None,
        message: "what was seen".into(),
        fix: "what to do".into(),
        accepted: None,
        standing: None,
    }
}

fn tag(number: u8, pins: Vec<PinOutcome>, findings: Vec<Finding>) -> TagOutcome {
    TagOutcome {
        tag: tag_name(number),
        commit: CommitId([number; 20]),
        tree: TreeId([number; 20]),
        mix_tag: format!("b{number}-mix-0000000"),
        ok: findings.is_empty() && !pins.iter().any(PinOutcome::failed),
        pins,
        findings,
        unmatched_patterns: Vec::new(),
        not_covered: Vec::new(),
        decided_by: Default::default(),
        script_notes: Vec::new(),
    }
}

/// A pull request whose first tag is the aged one. Pin N stands on line N + 10.
fn parts(tags: Vec<TagOutcome>, baseline: Option<Vec<TagOutcome>>) -> Parts {
    let bases = tags.iter().enumerate().map(|(index, tag)| SelectedBase {
        tag: tag.tag.clone(),
        commit: tag.commit,
        aged: index == 0,
        newest: index + 1 == tags.len(),
        after_aged: index > 0,
        published: None,
    });
    let pins = tags[0].pins.iter().map(|outcome| Pin {
        repo: "upstream/engine".parse().unwrap(),
        source: outcome.pin.source.clone(),
        follows: false,
        commit: outcome.sha,
        required: true,
        line: outcome.pin.pull().unwrap().0 + 10,
        has_namesake: false,
    });
    Parts {
        about: ReportMeta {
            repo: "fork/engine".parse().ok(),
            upstream: "upstream/engine".parse().ok(),
            on_github_com: true,
            pr: Some(PrNumber(9)),
            set_path: "pr-set.json".into(),
            bases: bases.collect(),
            ..ReportMeta::default()
        },
        pins: pins.collect(),
        simulation: Simulation {
            tags,
            baseline,
            ..Simulation::default()
        },
        ..Parts::default()
    }
}
