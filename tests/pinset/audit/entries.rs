//! The rules about the files themselves, and accepted findings.

use serde_json::json;

use super::{Audit, CONFIG, propose_entries, pull_on};
use crate::support::{FORK, Fixture, SET, pin_file};

const MANIFEST: &str = "release/feature-checks.json";

#[test]
fn a_sound_set_has_no_findings() {
    let audit = Audit::of_master(&Fixture::new()).finds(&[]);
    assert!(!audit.0["not_covered"].to_string().contains("not-in-pr"));
}

#[test]
fn a_pasted_url_is_an_error_that_gives_the_text_to_write() {
    let world = Fixture::new();
    let pasted = world.beta.url().replace("/commits/", "/changes/");
    let pull = propose_entries(&world, "paste", &[world.alpha.url().into(), pasted.into()]);
    let audit = Audit::of_pull(&world, &pull)
        .finds(&["error entry-form downstream#1"])
        .says("entry-form", &world.beta.url());
    let row = audit.row("entry-form");
    assert_eq!((&row["path"], &row["line"]), (&json!(SET), &json!(4)));
}

#[test]
fn a_repository_off_the_allow_list_is_never_contacted() {
    let world = Fixture::new();
    let foreign = world.contributor.open_pull("gamma", "master");
    let pins = [&world.alpha, &world.beta, &foreign];
    Audit::of_set(&world, &pins).finds(&["error repo-not-allowed contributor#1"]);
    assert!(!format!("{:?}", world.github.requests()).contains("repos/contributor"));

    let allow = "allow = ['contributor/engine']\n";
    world.fork.commit("master", "Allow it", &[(CONFIG, allow)]);
    Audit::of_set(&world, &pins).finds(&[]);
}

#[test]
fn one_pull_request_listed_twice_is_an_error_on_the_second_entry() {
    let world = Fixture::new();
    let audit = Audit::of_set(&world, &[&world.alpha, &world.beta, &world.alpha])
        .finds(&["error duplicate upstream#1"])
        .says("duplicate", "line 3");
    assert_eq!(audit.row("duplicate")["line"], 5);
}

#[test]
fn sim_shows_only_the_rules_of_form() {
    let world = Fixture::new();
    let set = json!({"prs": [world.alpha.url() + "?w=1", world.alpha.url()]}).to_string();
    world.fork.commit("master", "Paste", &[(SET, &set)]);
    let args = ["sim", "--repo", FORK, "--format", "json"];
    let report = world.github.pinset().run(&args).expect(1).json();
    assert_eq!(report["tags"][0]["ok"], true);
    Audit(report).finds(&["error entry-form upstream#1"]);
}

#[test]
fn coverage_is_judged_by_the_pull_requests_own_manifest() {
    let world = Fixture::new();
    let mut manifest = json!({
        "features": {"alpha": {"owner": "upstream#1", "checks": []}, "taken": {"owner": null}},
        "unchecked": {"downstream#1": "needs hardware"},
    });
    let commit = |branch, manifest: &serde_json::Value| {
        let text = format!("{manifest:#}");
        world.fork.commit(branch, "Account", &[(MANIFEST, &text)]);
    };
    commit("master", &manifest);
    let pull = world.propose("add", &[&world.alpha, &world.beta, &world.gamma]);
    Audit::of_pull(&world, &pull).finds(&["error coverage upstream#2"]);

    manifest["features"]["gamma"] = json!({"owner": "Upstream#2", "checks": []});
    commit("add", &manifest);
    let audit = Audit::of_pull(&world, &pull).finds(&[]);
    let counts = json!({"pins": 3, "checked": 2, "unchecked": 1});
    assert_eq!(audit.0["coverage"], counts);

    let emptied = Audit::of_set(&world, &[]).finds(&[
        "warning coverage upstream#1",
        "warning coverage downstream#1",
    ]);
    assert_eq!(emptied.row("coverage")["path"], MANIFEST);
}

#[test]
fn editing_a_modelled_script_is_a_warning() {
    let world = Fixture::new();
    let config = [(CONFIG, "scripts = ['resolve.py']\n")];
    world.fork.commit("master", "Model it", &config);
    let edits = [("release/resolve.py", "a\n"), ("release/other.py", "b\n")];
    world.fork.commit("edit", "Edit scripts", &edits);
    Audit::of_pull(&world, &world.fork.open_pull("edit", "master"))
        .finds(&["warning scripts-changed"])
        .says("scripts-changed", "release/resolve.py");
}

#[test]
fn an_error_that_the_target_has_too_is_inherited() {
    let world = Fixture::new();
    let (alpha, beta) = (&world.alpha, &world.beta);
    let twice = pin_file(&[alpha, alpha, beta]);
    world.fork.commit("master", "Slip", &[(SET, &twice)]);
    let audit = Audit::of_set(&world, &[alpha, alpha, beta, beta]);
    let standings: Vec<_> = audit.rows().iter().map(|row| &row["standing"]).collect();
    assert_eq!(standings, ["inherited", "new"]);
}

fn accept(rule: &str, pin: &str, commit: impl std::fmt::Display) -> String {
    format!("[[accept]]\nrule = '{rule}'\npin = '{pin}'\ncommit = '{commit}'\nreason = 'Seen.'\n")
}

#[test]
fn a_finding_is_accepted_for_one_pin_at_one_commit_by_the_target_alone() {
    let world = Fixture::new();
    let stray = world.alpha.at(world.gamma.head);
    let config = accept("not-in-pr", "upstream#1", stray.head);
    world.fork.commit("own", "Excuse", &[(CONFIG, &config)]);
    Audit::of_pull(&world, &world.propose("own", &[&stray])).finds(&["error not-in-pr upstream#1"]);

    world.fork.commit("master", "Accept", &[(CONFIG, &config)]);
    let audit = Audit::of_set(&world, &[&stray]).finds(&["notice not-in-pr upstream#1"]);
    assert_eq!(audit.row("not-in-pr")["accepted"], "Seen.");

    let other_commit = world.alpha.at(pull_on(&world, "delta", "b1").head);
    let other_pin = world.clashing.at(stray.head);
    Audit::of_set(&world, &[&other_commit]).finds(&["error not-in-pr upstream#1"]);
    Audit::of_set(&world, &[&other_pin]).finds(&["error not-in-pr upstream#3"]);
}

#[test]
fn an_acceptance_that_cannot_work_is_a_warning() {
    let world = Fixture::new();
    let head = world.alpha.head;
    let config =
        accept("head-move", "upstream#1", head) + &accept("entry-form", "upstream#1", head);
    world.fork.commit("master", "Accept", &[(CONFIG, &config)]);
    let pull = propose_entries(&world, "paste", &[(world.alpha.url() + "?w=1").into()]);
    Audit::of_pull(&world, &pull)
        .finds(&[
            "error entry-form upstream#1",
            "warning accept upstream#1",
            "warning accept upstream#1",
        ])
        .says("accept", "head-moved");
}

#[test]
fn offline_the_rules_that_need_github_are_named_and_the_others_run() {
    let world = Fixture::new();
    let child = pull_on(&world, "child", world.alpha.head);
    let clone = world.upstream.clone_out();
    clone.copy_objects_from(&world.contributor);
    clone.write(SET, pin_file(&[&child, &world.alpha]));
    world.github.take_requests();
    let audit = Audit::with(
        &world,
        &[
            "-C",
            clone.dir(),
            "--offline",
            "--set",
            &format!("{}/{SET}", clone.dir()),
        ],
    )
    .finds(&["warning stack-order upstream#4"]);
    for rule in ["not-in-pr", "dropped-early", "head-moved", "closed"] {
        assert!(audit.0["not_covered"].to_string().contains(rule), "{rule}");
    }
    assert!(world.github.requests().is_empty());
}
