//! Reads what the fork's checks said into a tag's outcome, over what the model had said.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::output::{ScriptOutput, clipped};
use crate::engine::{ContractProblem, Effect, Finding, PinOutcome, ProblemKind, TagOutcome};

/// Beyond these, findings are counted in one more.
const MAX_FINDINGS: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Checked {
    pub ran: ScriptOutput,
    pub problems: Vec<PinProblems>,
}

/// An entry of the contract's report.
#[derive(Serialize, Deserialize)]
pub struct PinProblems {
    sha: String,
    pin: String,
    problems: Vec<String>,
}

/// The report is detail that may change, so whatever does not fit is passed over.
pub fn reported_problems(report: &Value) -> Vec<PinProblems> {
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => clipped(text).into(),
        other => clipped(&other.to_string()).into(),
    };
    let pins = report["pins"].as_array().into_iter().flatten();
    pins.filter_map(|pin| {
        let problems = pin["problems"].as_array().filter(|all| !all.is_empty())?;
        let problems = problems.iter().take(MAX_FINDINGS).map(text).collect();
        Some(PinProblems {
            sha: text(&pin["sha"]),
            pin: text(&pin["pin"]),
            problems,
        })
    })
    .collect()
}

/// Gives the ways in which the script differs from the model.
pub fn adopt_contract(tag: &mut TagOutcome, checked: &Checked, script: &str) -> Vec<String> {
    let (ran, name) = (&checked.ran, &checked.ran.name);
    let problems_of = |pin: &PinOutcome| -> Vec<&String> {
        let is_this = |listed: &PinProblems| match listed.sha.len() {
            7.. => pin.sha.to_string().starts_with(&listed.sha),
            _ => listed.pin == pin.pin.to_string(),
        };
        let found = checked
            .problems
            .iter()
            .filter(|listed| !ran.passed() && is_this(listed));
        found.flat_map(|listed| &listed.problems).collect()
    };
    let is_blamed = |pin: &PinOutcome| pin.merge.in_mix() && !problems_of(pin).is_empty();
    if !ran.passed() && (ran.crashed() || !tag.pins.iter().any(is_blamed)) {
        // The model's problems stay, as the only explanation that there is.
        tag.findings
            .push(whole_failure(ran, "pin_contract", script));
        return vec![ran.failure()];
    }
    let mut differences = Vec::new();
    for pin in tag.pins.iter_mut().filter(|pin| pin.merge.in_mix()) {
        let (reported, label) = (problems_of(pin), &pin.pin);
        let problems = &mut pin.contract.problems;
        match (problems.first(), reported.is_empty()) {
            (Some(modelled), true) => differences.push(format!(
                "{label}: {name} passes it, though the built-in contract says: {}",
                modelled.message
            )),
            (None, false) => differences.push(format!(
                "{label}: {name} finds lost work that the built-in contract does not"
            )),
            _ => {}
        }
        // The model's account of a file is kept where the script names that file, for its detail.
        problems.retain(|known| reported.iter().any(|text| text.contains(&known.path)));
        let unexplained: Vec<_> = reported
            .iter()
            .filter(|text| !problems.iter().any(|known| text.contains(&known.path)))
            .map(|&text| ContractProblem {
                kind: ProblemKind::Script,
                path: script.into(),
                missing: vec![text.clone()],
                rewritten_by: None,
                overwritten_by: None,
                message: text.clone(),
            })
            .collect();
        problems.extend(unexplained);
        pin.contract.intact = Some(reported.is_empty());
    }
    differences
}

/// Gives the ways in which the script differs from the model. Where both find fault with a line,
/// the model's finding is kept, since it names the pins involved.
pub fn adopt_findings(
    tag: &mut TagOutcome,
    mut modelled: Vec<Finding>,
    ran: &ScriptOutput,
    rule: &str,
    script: &str,
) -> Vec<String> {
    let name = &ran.name;
    let lines = ran.stdout.lines().filter(|_| !ran.passed());
    let printed: Vec<_> = lines.filter_map(|line| parse_finding(line, rule)).collect();
    let mut differences = Vec::new();
    if !ran.passed() && (printed.is_empty() || printed.len() > MAX_FINDINGS || ran.crashed()) {
        let mut failure = whole_failure(ran, rule, script);
        if printed.len() > MAX_FINDINGS {
            failure.message = format!("{name} has {} findings in all", printed.len());
            failure.subject = failure.message.clone();
        }
        differences.push(failure.message.clone());
        tag.findings.push(failure);
    }
    let mut unmodelled = 0;
    for finding in printed.into_iter().take(MAX_FINDINGS) {
        let same = |known: &Finding| (&known.path, known.line) == (&finding.path, finding.line);
        let known = modelled
            .iter()
            .position(same)
            .map(|index| modelled.remove(index));
        unmodelled += usize::from(known.is_none());
        tag.findings.push(known.unwrap_or(finding));
    }
    if unmodelled > 0 {
        differences.push(format!(
            "{name} finds faults that the built-in checks do not"
        ));
    }
    differences.extend(modelled.iter().filter(|_| !ran.crashed()).map(|finding| {
        format!(
            "{name} does not report this built-in finding in {}: {}",
            finding.path, finding.message
        )
    }));
    differences
}

/// `path:line: text`, also as the text of a GitHub Actions annotation.
fn parse_finding(line: &str, rule: &str) -> Option<Finding> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^\s*(?:::[a-z]+.*?::)?(?:\./)?([^:]+):([0-9]+):(?:[0-9]+:)? (.+)$").ok()
    });
    let (_, [path, number, text]) = FORM.as_ref()?.captures(line)?.extract();
    Some(finding(
        rule,
        clipped(path),
        number.parse().ok()?,
        clipped(text),
    ))
}

/// For a script that failed without saying where.
fn whole_failure(ran: &ScriptOutput, rule: &str, script: &str) -> Finding {
    let output: Vec<_> = ran.lines().map(without_line_numbers).collect();
    let mut failure = finding(rule, script, 1, &ran.failure());
    // It excuses another set's failure only if the script said the same of both.
    failure.subject += &format!(" [{:08x}]", crc32fast::hash(output.join("\n").as_bytes()));
    failure
}

pub fn finding(rule: &str, path: &str, line: u32, text: &str) -> Finding {
    Finding {
        rule: rule.into(),
        path: path.into(),
        line,
        subject: without_line_numbers(text),
        message: text.into(),
        pins: Vec::new(),
        upstream: false,
        effect: Effect::Stops,
        standing: None,
    }
}

/// A finding that only moved in its file, or took another time to find, is still the same finding.
fn without_line_numbers(text: &str) -> String {
    static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(\blines? |[a-z]:)[0-9]+|\b[0-9.]+ ?(?:ms|s|seconds)\b|\d\d:\d\d:[0-9.]+").ok()
    });
    NUMBER.as_ref().map_or(text.into(), |number| {
        number.replace_all(text, "${1}N").into()
    })
}
