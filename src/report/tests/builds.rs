use super::*;
use crate::builds::{ComparisonRun, Status, Verification};
use crate::report::{Builds, Report};
use serde_json::json;

/// A gate that passes, one whose build fails and one that is deferred, with `text` wherever the
/// words come from outside.
pub fn verification(text: &str) -> Verification {
    let gate = |name: &str, status, reason, steps, features| {
        json!({
            "tag": "b1", "aged": true, "newest": false, "tree": TreeId([1; 20]), "gate": name,
            "status": status, "reason": reason, "steps": steps, "features": features,
            "remembered": false,
        })
    };
    let feature = |status| {
        json!({
            "name": text, "owner": name(1), "status": status,
            "probes": [{"check": text, "status": status, "evidence": text, "passes_on_bare_tag": false}],
        })
    };
    let passing = json!([{"name": "build"}, {"name": text, "count": {"passed": 12, "total": 12}}]);
    let features = json!([feature(Status::Passed), feature(Status::Deferred)]);
    let failing = json!([{"name": "build", "failure": failure(text)}]);
    serde_json::from_value(json!({
        "gates": [
            gate("cpu", Status::Deferred, None, passing, features),
            gate(text, Status::Failed, None, failing, json!([])),
            gate("cuda", Status::Deferred, Some(text), json!([]), json!([])),
        ],
        "unchecked": [{"pin": text, "reason": text}],
        "not_covered": [text],
    }))
    .unwrap()
}

pub fn comparison(text: &str) -> ComparisonRun {
    serde_json::from_value(json!({
        "name": text, "result": "different", "summary": text,
        "arms": [{"label": text, "readings": []}, {"label": text, "readings": [], "failure": failure(text)}],
        "cause": {"sha": CommitId([5; 20]), "subject": text, "pr": 77, "first_tag": "b1", "change": text},
    }))
    .unwrap()
}

fn failure(text: &str) -> serde_json::Value {
    json!({
        "reason": text, "first_error": text, "path": text, "line": 3, "pins": [name(1)],
        "excerpt": text,
    })
}

#[test]
fn each_gate_has_a_row_and_each_step_a_column() {
    let builds = Builds::new(Some(verification("x")), Vec::new());
    let comment = builds.markdown(usize::MAX).unwrap();
    let table = "\
        | tag | gate | build | x | features | not run |\n\
        |---|---|---|---|---|---|\n\
        | b1 (aged) | cpu | ok | 12/12 | 1 shown, 1 deferred |  |\n\
        | b1 (aged) | x | **failed** | – |  |  |\n\
        | b1 (aged) | cuda | – | – |  | deferred: x |\n";
    assert!(comment.contains(table), "{comment}");
    assert_eq!(builds.title(), "Gate x fails on b1");
}

#[test]
fn only_gates_that_ran_and_passed_are_ok() {
    let only = |status| {
        let mut verification = verification("x");
        verification.gates.truncate(1);
        verification.gates[0].status = status;
        Some(verification)
    };
    assert!(Builds::new(only(Status::Passed), Vec::new()).ok);
    assert!(!Builds::new(only(Status::Deferred), Vec::new()).ok);
    assert!(!Builds::new(only(Status::Passed), vec![comparison("x")]).ok);
    assert!(!Builds::new(Some(Verification::default()), Vec::new()).ok);
    assert!(!Builds::new(None, Vec::new()).ok);
}

#[test]
fn a_failed_build_takes_over_the_heading_of_a_passing_verdict() {
    let mut report = Report::assemble(parts(vec![tag(1, vec![clean(1)], vec![])], None));
    report.verify = Some(verification("x"));
    let comment = report.markdown(usize::MAX, None).unwrap();
    assert_eq!(
        comment.lines().next(),
        Some("### ❌ Gate x fails on b1. The one pin merges intact on b1")
    );
}
