//! The check, `sim`, `status`, the page, the badge and the alert give one answer, and it is the one
//! that the fork was made to have.

use super::{PAGE, assert_has, fetch, read, start, status};
use crate::support::server::Server;
use crate::support::{FORK, Fault, Fixture, Pr, Run, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";
const WORKFLOW: &str = ".github/workflows/nightly.yml";
const SCRIPT: &str = "release/checks.sh";
const RULES: &str = "[nightly]\nmerge_checks.if_present = ['sh', '{scripts}/checks.sh']\n";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Script {
    Absent,
    Passes,
    Fails,
    /// `b1` passes, so the nightly can fall back to it.
    FailsFromTheAgedTag,
    NeedsAProgram,
}

#[derive(Debug, Clone, Copy)]
struct Case {
    script: Script,
    is_called: bool,
    is_disabled: bool,
    /// A pin conflicts with the aged tag, and merges on `b1`.
    conflicts: bool,
}

impl Case {
    fn draw(random: &mut fastrand::Rng) -> Self {
        use Script::*;
        let scripts = [Absent, Passes, Fails, FailsFromTheAgedTag, NeedsAProgram];
        Self {
            script: scripts[random.usize(..scripts.len())],
            is_called: random.usize(..3) > 0,
            is_disabled: random.usize(..5) == 0,
            conflicts: random.usize(..3) == 0,
        }
    }

    /// The nightly's state, and the exit status of `sim`.
    fn truth(self) -> (&'static str, i32) {
        let state = match (self.script, self.is_called) {
            (Script::NeedsAProgram, _) => return ("unknown", 2),
            (Script::Absent | Script::Fails, true) => "fails",
            (Script::FailsFromTheAgedTag, true) => "falls-back",
            _ if self.conflicts => "falls-back",
            _ if self.is_disabled => "unknown",
            _ => "builds",
        };
        let finds_nothing =
            self.script == Script::Passes || self.script == Script::Absent && !self.is_called;
        (state, i32::from(self.conflicts || !finds_nothing))
    }

    fn commit(self, world: &Fixture, conflicting: &Pr, round: u64) {
        let mut pins = vec![&world.beta];
        pins.extend(self.conflicts.then_some(conflicting));
        let change = world.fork.on("master").write(SET, pin_file(&pins));
        let change = change
            .write(CONFIG, RULES)
            .write(WORKFLOW, workflow(self.is_called))
            .write(SCRIPT, "")
            .write("round", round.to_string());
        let change = match self.script {
            Script::Absent => change.remove(SCRIPT),
            Script::Passes => change,
            Script::Fails => change.write(SCRIPT, "exit 1"),
            Script::FailsFromTheAgedTag => change.write(SCRIPT, "! grep -q 'long a25' src/a.c"),
            Script::NeedsAProgram => change.write(SCRIPT, "no-such-linter"),
        };
        change.commit("Change the nightly");
        let state = if self.is_disabled {
            "disabled_manually"
        } else {
            "active"
        };
        world.fork.set_workflow_state("nightly.yml", state);
    }
}

fn workflow(calls_the_script: bool) -> String {
    let call = if calls_the_script {
        format!(" && sh {SCRIPT}")
    } else {
        String::new()
    };
    format!(
        "on:\n  schedule:\n    - cron: '* * * * *'\njobs:\n  mix:\n    steps:\n      \
         - run: ./merge {SET}{call}\n"
    )
}

fn command(world: &Fixture, words: &[&str]) -> Run {
    world
        .github
        .pinset()
        .run(&[words, &["--repo", FORK]].concat())
}

/// The first pin of the fork that changes the line which `b2` widens.
fn conflicting(world: &Fixture) -> Pr {
    let change = world.fork.branch_off("late", world.upstream.rev("b1"));
    change
        .replace("src/a.c", "int a25;", "int a25 = 1;")
        .commit("Set a25");
    world.fork.open_pull("late", "master")
}

fn alert(world: &Fixture) -> Option<String> {
    let mut issues = world.fork.issues().into_iter();
    let open = issues.find(|issue| issue.open)?;
    Some(format!("{}\n{}", open.title, open.body))
}

#[track_caller]
fn assert_state(world: &Fixture, server: &Server, state: &str) {
    assert_eq!(status(server)["state"], state);
    assert_has(
        &fetch(server, &format!("{PAGE}/badge.svg")),
        &[&state.replace('-', " ").replace("builds", "merges")],
    );
    let code = match state {
        "builds" => 0,
        "unknown" => 2,
        _ => 1,
    };
    let said = command(world, &["status", "--format", "json"]).expect(code);
    assert!(code == 2 || said.json()["state"] == state);
}

#[test]
fn every_surface_gives_the_true_answer_and_nothing_unproved_passes() {
    let world = Fixture::new();
    let (conflicting, server) = (conflicting(&world), start(&world));
    let mut states = std::collections::BTreeSet::new();
    for seed in 0..16 {
        let case = Case::draw(&mut fastrand::Rng::with_seed(seed));
        eprintln!("seed {seed}: {case:?}");
        case.commit(&world, &conflicting, seed);
        server.settle(&world.github);

        let (state, code) = case.truth();
        assert_state(&world, &server, state);
        command(&world, &["sim"]).expect(code);
        let check = world.fork.concluded(world.fork.rev("master"), "pinset");
        let conclusion = if code == 0 { "success" } else { "failure" };
        assert_eq!(check.conclusion.unwrap(), conclusion);
        let alert = alert(&world).unwrap_or_default();
        assert!(code == 0 || !alert.is_empty());
        let said = ["the nightly fails until", "the nightly falls back to"]
            .map(|words| alert.contains(words));
        assert_eq!(said, [state == "fails", state == "falls-back"], "{alert}");
        states.insert(state);
    }
    assert_eq!(states.len(), 4);
}

#[test]
fn a_pull_request_cannot_pass_by_deleting_a_script_that_the_nightly_calls() {
    let world = Fixture::new();
    let files = [(CONFIG, RULES), (WORKFLOW, &workflow(true)), (SCRIPT, "")];
    world.fork.commit("master", "Add a check", &files);
    let server = start(&world);
    let conclusion = |head| {
        server.settle(&world.github);
        world.fork.concluded(head, "pinset")
    };
    let head = world.fork.on("delete").remove(SCRIPT).commit("Delete it");
    world.fork.open_pull("delete", "master");
    let check = conclusion(head);
    assert_eq!(
        check.title,
        format!("The nightly calls {SCRIPT}, which is missing")
    );
    assert_eq!(check.conclusion.unwrap(), "failure");

    let guarded = workflow(true).replace("&& sh", &format!("&& [ -f {SCRIPT} ] && sh"));
    for text in [guarded, workflow(false)] {
        let head = world
            .fork
            .commit("delete", "Do without", &[(WORKFLOW, &text)]);
        assert_eq!(conclusion(head).conclusion.unwrap(), "success");
    }
}

#[test]
fn a_check_that_the_workflow_reaches_through_another_file_stops_the_nightly() {
    let world = Fixture::new();
    let files = [
        (CONFIG, RULES),
        (WORKFLOW, &workflow(false)),
        (SCRIPT, "exit 1"),
        ("merge", "\"$(dirname \"$1\")\"/last.sh"),
        ("release/last.sh", "sh ./checks.sh"),
    ];
    world.fork.commit("master", "Add a check", &files);
    assert_state(&world, &start(&world), "fails");
}

/// A workflow whose merge step is followed by `step`.
fn workflow_with(step: &str) -> String {
    format!(
        "{}      - {step}\n",
        workflow(false).replace("./merge", "git merge")
    )
}

#[test]
fn a_failing_check_counts_unless_the_workflow_surely_does_without_it() {
    let world = Fixture::new();
    let helpers = [
        (CONFIG, RULES),
        (SCRIPT, "exit 1"),
        ("ci/go.sh", ". \"$(dirname \"$0\")/lib.sh\""),
        ("ci/lib.sh", "sh ../release/checks.sh"),
        ("ci/Makefile", "all:\n\tsh ../release/checks.sh"),
        (
            "action.yaml",
            "runs:\n  steps:\n    - run: sh release/checks.sh",
        ),
    ];
    world.fork.commit("master", "Add a check", &helpers);
    for (step, code) in [
        ("run: for s in release/c*; do sh $s; done", 1),
        ("run: sh release/${{ vars.CHECK }}", 1),
        ("uses: ./", 1),
        ("run: make -C ci", 1),
        ("{ run: ./go.sh, working-directory: ci }", 1),
        ("run: 'sh release/checks.sh || { echo failed; exit 1; }'", 1),
        (
            "{ run: sh release/checks.sh, continue-on-error: true, id: asked }",
            1,
        ),
        ("run: 'true # sh release/checks.sh'", 0),
        ("run: echo release/checks.sh", 0),
        ("run: sh release/checks.sh || true", 0),
        ("{ run: sh release/checks.sh, continue-on-error: true }", 0),
        ("{ run: sh release/checks.sh, if: false }", 0),
    ] {
        world.fork.commit(
            "master",
            "Change the workflow",
            &[(WORKFLOW, &workflow_with(step))],
        );
        assert_eq!(command(&world, &["status"]).code, code, "{step}");
    }
}

#[test]
fn a_script_is_missing_only_if_the_workflow_cannot_do_without_it() {
    let world = Fixture::new();
    let helpers = [(CONFIG, RULES), ("ci/go.sh", "sh release/checks.sh")];
    world.fork.commit("master", "Add a wrapper", &helpers);
    let status_with = |step| {
        world.fork.commit(
            "master",
            "Change the workflow",
            &[(WORKFLOW, &workflow_with(step))],
        );
        command(&world, &["status"]).code
    };
    for (step, code) in [
        ("run: ci/go.sh", 1),
        ("run: S=release/checks.sh; $SHELL \"$S\"", 1),
        (
            "run: env -i sh ${{ github.workspace }}/release/checks.sh",
            1,
        ),
        (
            "run: S=release/checks.sh; if [ -f \"$S\" ]; then sh \"$S\"; fi",
            0,
        ),
        (
            "run: curl -o release/checks.sh $URL; sh release/checks.sh",
            0,
        ),
    ] {
        assert_eq!(status_with(step), code, "{step}");
    }
    world
        .fork
        .commit("master", "Move it", &[("ci/checks.sh", "")]);
    assert_eq!(status_with("run: sh ci/checks.sh"), 0);
}

#[test]
fn a_pull_request_that_makes_a_failing_check_stop_the_nightly_is_blocked() {
    let world = Fixture::new();
    let files = [
        (CONFIG, RULES),
        (WORKFLOW, &workflow(false)),
        (SCRIPT, "exit 1"),
    ];
    world.fork.commit("master", "Add a check", &files);
    let head = world
        .fork
        .commit("call", "Call it", &[(WORKFLOW, &workflow(true))]);
    world.fork.open_pull("call", "master");
    start(&world).settle(&world.github);
    assert_eq!(
        world.fork.concluded(head, "pinset").conclusion.unwrap(),
        "failure"
    );
}

#[test]
fn a_resolver_that_the_workflow_never_calls_settles_nothing() {
    let world = Fixture::new();
    let adding = |branch| {
        let change = world.fork.branch_off(branch, world.upstream.rev("b1"));
        change
            .replace(
                "src/b.c",
                "int b15;\n",
                &format!("int b15;\nint {branch};\n"),
            )
            .commit("Add");
        world.fork.open_pull(branch, "master")
    };
    let set = pin_file(&[&adding("one"), &adding("other")]);
    let rules = "[nightly]\nresolver.if_present = ['sh', '{scripts}/settle.sh']\n";
    let settles = "sed -i '/^[<|=>]\\{7\\}/d' src/b.c; git add src/b.c";
    world.fork.commit(
        "master",
        "Pin both",
        &[(SET, &set), (CONFIG, rules), ("release/settle.sh", settles)],
    );
    for (step, code) in [("run: sh release/settle.sh || true", 0), ("run: date", 1)] {
        world.fork.commit(
            "master",
            "Change the workflow",
            &[(WORKFLOW, &workflow_with(step))],
        );
        assert_eq!(command(&world, &["sim"]).code, code, "{step}");
    }
}

#[test]
fn a_pin_that_is_gone_or_only_accepted_fails_the_nightly() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    let server = start(&world);
    let rewritten = fork.branch_off("beta", world.upstream.rev("b1"));
    rewritten
        .write("src/other.c", "int other;\n")
        .commit("Start again");
    let accept = format!(
        "[[accept]]\nrule = 'not-in-pr'\npin = '{}'\ncommit = '{}'\nreason = 'known'\n",
        beta.name(),
        beta.head
    );
    let head = fork.commit("master", "Accept it", &[(CONFIG, &accept)]);
    server.settle(&world.github);
    assert_state(&world, &server, "fails");
    assert_has(
        &fork.concluded(head, "pinset").title,
        &["the nightly stops at #1"],
    );
    assert_has(&alert(&world).unwrap(), &["The nightly stops at an entry"]);

    let never_pushed = beta.at("1".repeat(40).parse().unwrap());
    fork.commit(
        "master",
        "Mistype it",
        &[(SET, &pin_file(&[&never_pushed]))],
    );
    server.settle(&world.github);
    assert_state(&world, &server, "fails");
    assert_has(&read(&server, PAGE), &["cannot fetch the commit"]);
}

#[test]
fn the_fallback_stands_beside_an_audit_error_and_is_never_guessed() {
    let world = Fixture::new();
    let manifest = r#"{"schema": 1, "features": {}, "unchecked": {}}"#;
    let files = [
        (SET, &*pin_file(&[&conflicting(&world)])),
        ("release/feature-checks.json", manifest),
        (CONFIG, "[blame]\nbudget = '1ms'\n"),
    ];
    world.fork.commit("master", "Change the set", &files);
    command(&world, &["audit"]).expect(1);
    assert_state(&world, &start(&world), "falls-back");

    world.github.fail(
        &format!("GET /repos/{FORK}/releases"),
        99,
        Fault::Status(502),
    );
    command(&world, &["status"]).expect(2).says("502");
}

#[test]
fn a_list_that_cannot_be_read_is_unknown() {
    let world = Fixture::new();
    let list = "./engine:\n  remotes: {up: 'https://github.com/upstream/engine.git'}\n  merges: [up $UNSET]\n";
    let change = world.fork.on("master").remove(SET);
    change.write("repos.yaml", list).commit("Use a list");
    assert_state(&world, &start(&world), "unknown");
}

#[test]
fn the_page_and_status_say_what_is_not_covered() {
    let world = Fixture::new();
    let words = "built-in model stood in";
    assert_has(&read(&start(&world), PAGE), &["Not covered", words]);
    command(&world, &["status"]).expect(0).says("Not covered");
    let json = command(&world, &["status", "--format", "json"]).json();
    assert_has(&json["not_covered"].to_string(), &[words]);
}

#[test]
fn sim_says_that_a_pin_which_upstream_backed_out_ships_nothing() {
    let world = Fixture::new();
    let Fixture {
        upstream, alpha, ..
    } = &world;
    upstream.merge_pull(alpha.number);
    let undone = upstream.on("master").remove("src/alpha.c");
    let undone = undone
        .replace("src/a.c", "int a5 = 1;", "int a5;")
        .commit("Revert alpha");
    upstream.pass_hours(24);
    upstream.release("b4", undone, 7);
    let report = command(&world, &["sim", "--format", "json"]).json();
    let title = report["verdict"]["title"].as_str().unwrap();
    assert_has(title, &["upstream backed out upstream#1", "ships nothing"]);
    assert_eq!(report["audit"][0]["rule"], "retire");
    let status = command(&world, &["status", "--format", "json"]).json();
    assert_eq!(status["backed_out"][0], "upstream#1");
}
