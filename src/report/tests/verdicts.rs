use super::*;
use crate::config::{Inherited, TagPolicy};
use crate::engine::{HiddenCollision, Standing};
use crate::model::FileProblem;
use crate::report::{Conclusion, Report};

/// A change from `before` to `now`, on one tag.
fn change(before: Vec<PinOutcome>, now: Vec<PinOutcome>) -> Parts {
    parts(
        vec![tag(1, now, vec![])],
        Some(vec![tag(1, before, vec![])]),
    )
}

fn conclusion(parts: Parts) -> Conclusion {
    Report::assemble(parts).verdict().conclusion
}

fn standing(before: PinOutcome, now: PinOutcome) -> Option<Standing> {
    Report::assemble(change(vec![before], vec![now])).tags[0].pins[0].standing
}

#[test]
fn a_refusal_is_inherited_at_any_commit_but_with_no_other_path() {
    let (new, inherited) = (Some(Standing::New), Some(Standing::Inherited));
    let old = || refused(1, &["a.c", "b.c"]);
    assert_eq!(standing(old(), old()), inherited);
    assert_eq!(standing(old(), refused(1, &["a.c"])), inherited);
    assert_eq!(standing(old(), refused(1, &["a.c", "c.c"])), new);
    assert_eq!(standing(old(), refused(1, &[])), new);
    assert_eq!(standing(clean(1), refused(1, &[])), new);
    let sha = CommitId([9; 20]);
    assert_eq!(standing(old(), PinOutcome { sha, ..old() }), inherited);
    assert_eq!(standing(old(), clean(1)), Some(Standing::Fixed));
    assert_eq!(standing(clean(1), clean(1)), None);
}

#[test]
fn a_path_that_the_baseline_resolved_excuses_nothing() {
    let mut before = refused(1, &["a.c", "b.c"]);
    before.conflicts[1].resolved = true;
    let now = refused(1, &["a.c", "b.c"]);
    assert_eq!(standing(before, now), Some(Standing::New));
}

#[test]
fn a_broken_contract_is_compared_line_by_line() {
    let after = |path, lines| standing(losing(1, "a.c", &["one", "two"]), losing(1, path, lines));
    assert_eq!(after("a.c", &["two"]), Some(Standing::Inherited));
    assert_eq!(after("a.c", &["two", "three"]), Some(Standing::New));
    assert_eq!(after("a.c", &["two", "two"]), Some(Standing::New));
    assert_eq!(after("b.c", &["two"]), Some(Standing::New));
}

#[test]
fn a_finding_may_move_but_not_multiply() {
    let with = |findings| vec![tag(1, vec![clean(1)], findings)];
    let after = |now| conclusion(parts(with(now), Some(with(vec![finding("K", 3)]))));
    assert_eq!(after(vec![finding("K", 30)]), Conclusion::Neutral);
    assert_eq!(after(vec![finding("L", 3)]), Conclusion::Failure);
    assert_eq!(
        after(vec![finding("K", 3), finding("K", 9)]),
        Conclusion::Failure
    );
}

#[test]
fn a_failure_inherited_on_one_tag_is_new_on_another() {
    let broken = |number| tag(number, vec![refused(1, &["a.c"])], vec![]);
    let baseline = vec![tag(1, vec![clean(1)], vec![]), broken(2)];
    let parts = parts(vec![broken(1), broken(2)], Some(baseline));
    assert_eq!(conclusion(parts), Conclusion::Failure);
}

#[test]
fn mending_or_dropping_one_of_two_broken_pins_is_neutral_unless_the_policy_blocks() {
    let before = || vec![refused(1, &["a.c"]), refused(2, &["b.c"])];
    let mended = || change(before(), vec![clean(1), refused(2, &["b.c"])]);
    for parts in [mended(), change(before(), vec![refused(2, &["b.c"])])] {
        let report = Report::assemble(parts);
        assert!(!report.ok);
        assert_eq!(report.verdict().conclusion, Conclusion::Neutral);
        assert_eq!(
            report.verdict().title,
            "Only inherited failures: upstream#2 is refused on b1"
        );
        assert_eq!(report.fixed.len(), 1);
        assert_eq!(report.fixed[0].pin, Some(name(1)));
    }
    let mut blocked = mended();
    blocked.policy.inherited = Inherited::Block;
    assert_eq!(conclusion(blocked), Conclusion::Failure);
}

#[test]
fn without_a_baseline_every_failure_counts() {
    let alone = |outcome| parts(vec![tag(1, vec![outcome], vec![])], None);
    assert_eq!(conclusion(alone(clean(1))), Conclusion::Success);
    let report = Report::assemble(alone(refused(1, &["a.c"])));
    assert_eq!(report.verdict().conclusion, Conclusion::Failure);
    assert_eq!(report.tags[0].pins[0].standing, None);
}

#[test]
fn the_aged_policy_forgives_only_later_tags() {
    let run = |aged, policy| {
        let later = tag(2, vec![refused(1, &["a.c"])], vec![]);
        let mut parts = parts(vec![tag(1, vec![aged], vec![]), later], None);
        parts.policy.tags = policy;
        conclusion(parts)
    };
    assert_eq!(run(clean(1), TagPolicy::Aged), Conclusion::Neutral);
    assert_eq!(run(clean(1), TagPolicy::Window), Conclusion::Failure);
    assert_eq!(
        run(refused(1, &["a.c"]), TagPolicy::Aged),
        Conclusion::Failure
    );
}

#[test]
fn no_later_tag_blocks_the_repair_of_the_aged_one() {
    let run = |baseline_aged, errors| {
        let on = |number, outcome| tag(number, vec![outcome], vec![]);
        let mut parts = parts(
            vec![on(1, clean(1)), on(2, refused(1, &["new.c"]))],
            Some(vec![on(1, baseline_aged), on(2, refused(1, &["a.c"]))]),
        );
        parts.policy.inherited = Inherited::Block;
        parts.audit.rows = errors;
        Report::assemble(parts)
    };
    let repair = run(refused(1, &["a.c"]), vec![]);
    assert_eq!(repair.verdict().conclusion, Conclusion::Neutral);
    assert_eq!(
        repair.verdict().title,
        "Mends the aged tag, and fails only after it: upstream#1 is refused on b2"
    );
    let comment = repair.markdown(usize::MAX, None).unwrap();
    assert!(comment.contains("Fixed: `upstream#1` (refused), only on b1."));

    let nothing_to_mend = run(clean(1), vec![]);
    assert_eq!(nothing_to_mend.verdict().conclusion, Conclusion::Failure);
    let error = vec![audit_row("not-in-pr", Level::Error, 1)];
    let unsound = run(refused(1, &["a.c"]), error);
    assert_eq!(unsound.verdict().conclusion, Conclusion::Failure);
}

#[test]
fn a_new_collision_behind_an_inherited_refusal_fails() {
    let hiding = |standing| {
        let old = || refused(1, &["a.c"]);
        let mut parts = change(vec![old()], vec![old(), clean(2)]);
        parts.simulation.hidden_collisions.push(HiddenCollision {
            pin: name(2),
            with: name(1),
            tag: tag_name(0),
            files: vec!["b.c".into()],
            standing,
        });
        conclusion(parts)
    };
    assert_eq!(hiding(Standing::New), Conclusion::Failure);
    assert_eq!(hiding(Standing::Inherited), Conclusion::Neutral);
}

#[test]
fn an_audit_error_is_inherited_by_rule_pin_and_commit() {
    let after = |row| {
        let mut parts = change(vec![clean(1), clean(2)], vec![clean(1), clean(2)]);
        parts.audit.baseline = Some(vec![audit_row("not-in-pr", Level::Error, 1)]);
        parts.audit.rows.push(row);
        conclusion(parts)
    };
    let error = |rule, pin| audit_row(rule, Level::Error, pin);
    assert_eq!(after(error("not-in-pr", 1)), Conclusion::Neutral);
    assert_eq!(after(error("not-in-pr", 2)), Conclusion::Failure);
    assert_eq!(after(error("coverage", 1)), Conclusion::Failure);
    let sha = Some(CommitId([9; 20]));
    assert_eq!(
        after(AuditRow {
            sha,
            ..error("not-in-pr", 1)
        }),
        Conclusion::Failure
    );
    assert_eq!(
        after(audit_row("head-moved", Level::Warning, 1)),
        Conclusion::Success
    );
}

#[test]
fn annotations_stand_on_the_pins_line_with_what_blocks_first() {
    let old = || refused(1, &["a.c"]);
    let report = Report::assemble(change(vec![old()], vec![old(), refused(2, &["b.c"])]));
    let annotations = report.annotations();
    let places: Vec<_> = annotations
        .iter()
        .map(|annotation| (&*annotation.path, annotation.line, annotation.level))
        .collect();
    let expected = [
        ("pr-set.json", 12, Level::Error),
        ("pr-set.json", 11, Level::Warning),
    ];
    assert_eq!(places, expected);
    assert!(annotations[0].message.contains("b.c"));
}

#[test]
fn an_unreadable_file_fails_on_its_line() {
    let problem = FileProblem {
        path: "pr-set.json".into(),
        line: 4,
        column: 2,
        cause: "a comma is missing".into(),
        fix: "add one".into(),
    };
    let report = Report::broken(ReportMeta::default(), problem);
    assert!(!report.ok);
    assert_eq!(report.verdict().conclusion, Conclusion::Failure);
    assert_eq!(report.annotations()[0].line, 4);
    let comment = report.markdown(usize::MAX, None).unwrap();
    assert!(
        comment.contains("`pr-set.json:4:2`: a comma is missing"),
        "{comment}"
    );
}

#[test]
fn the_digest_follows_the_words_but_not_the_clock() {
    let digest = |outcome, seconds| {
        let mut parts = change(vec![clean(1)], vec![outcome]);
        parts.about.seconds = seconds;
        Report::assemble(parts).digest().unwrap()
    };
    assert_eq!(digest(clean(1), 1.0), digest(clean(1), 2.0));
    assert_ne!(
        digest(refused(1, &["a.c"]), 1.0),
        digest(refused(1, &["b.c"]), 1.0)
    );
}
