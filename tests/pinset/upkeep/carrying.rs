//! Carries and recuts: a mend that cannot go on the pin's own branch gets a pull request of the fork.

use super::fix::Morning;
use super::fix_in_the_app::{WIDENED, accept_commands, ask, start};
use super::{ROLLING, assert_says};
use crate::support::github::Pull;
use crate::support::{FORK, Fixture, Pr, SET, numbered_lines, pin_file};

const MANIFEST: &str = "release/feature-checks.json";

fn carries(world: &Fixture) -> Vec<Pull> {
    let pulls = world.fork.pulls().into_iter();
    pulls
        .filter(|pull| pull.branch.starts_with("pinset/carry/"))
        .collect()
}

#[track_caller]
pub fn the_carry(world: &Fixture) -> Pr {
    let [carry] = &carries(world)[..] else {
        panic!("there are {} carries", carries(world).len())
    };
    Pr {
        repo: FORK.into(),
        number: carry.number,
        head: world.fork.rev(&carry.branch),
    }
}

/// The aged `b4` widens the line that the stranger's `alpha` changes.
fn refusing_alpha() -> Fixture {
    let world = Fixture::new();
    let commit = world
        .upstream
        .on("master")
        .replace("src/a.c", "int a5;", "long a5;")
        .commit("Widen a5 (#104)");
    world.upstream.release("b4", commit, 0);
    world.upstream.pass_hours(24);
    world
}

fn audit(world: &Fixture) -> String {
    world.github.pinset().run(&["audit", "--repo", FORK]).stdout
}

#[test]
fn a_strangers_pin_is_carried_once_with_its_features_and_its_original_is_followed() {
    let world = refusing_alpha();
    let Fixture {
        fork, alpha, beta, ..
    } = &world;
    let manifest =
        r#"{"features": {}, "unchecked": {"upstream#1": "no test", "downstream#1": "no test"}}"#;
    fork.commit("master", "Add a manifest", &[(MANIFEST, manifest)]);
    let (morning, other) = (Morning::of(&world), Morning::of(&world));
    assert_says(
        &morning.open(&[]).expect(0).stdout,
        &["will be carried", "someone else's"],
    );
    assert_says(
        &morning.fix(&["--continue", "--push"]).expect(0).stdout,
        &["which carries upstream#1"],
    );
    let carry = the_carry(&world);
    assert_eq!(morning.clone.file(SET), pin_file(&[&carry, beta]));
    assert!(morning.clone.file(MANIFEST).contains(&carry.name()));
    assert_eq!(fork.pull(carry.number).target, "pinset/base/b4");
    assert_eq!(
        [
            fork.rev(format!("{}^1", carry.head)),
            world.contributor.rev("alpha")
        ],
        [alpha.head; 2]
    );

    other.open(&[]).expect(0);
    assert_eq!(other.clone.file(SET), pin_file(&[&the_carry(&world), beta]));

    assert_says(
        &morning.fix(&["--pull-request"]).expect(0).stdout,
        &["The set is proposed"],
    );
    morning.fix(&["--pull-request"]).expect(0);
    let proposals: Vec<_> = fork
        .pulls()
        .into_iter()
        .filter(|pull| pull.branch.starts_with("pinset/set/"))
        .collect();
    let [proposal] = &proposals[..] else {
        panic!("{} proposals", proposals.len())
    };
    assert_says(
        &proposal.title,
        &["Swap upstream#1", "onto b4 after upstream#104"],
    );
    fork.merge_pull(proposal.number);
    assert!(!audit(&world).contains("moved on"));

    world
        .contributor
        .commit("alpha", "Add more", &[("src/more.c", "int more;\n")]);
    assert_says(&audit(&world), &["head-moved", "moved on"]);
    let taken = world
        .upstream
        .on("master")
        .write("src/alpha.c", "int rewritten;\n")
        .write("src/a.c", fork.read(carry.head, "src/a.c").unwrap())
        .commit("Add alpha (#1)");
    world.upstream.mark_merged(alpha.number, taken);
    world.upstream.release("b5", taken, 7);
    assert_says(
        &audit(&world),
        &["retire", "upstream merged the pull request"],
    );
}

#[test]
fn one_acceptance_carries_a_pin_and_proposes_the_swap() {
    let world = refusing_alpha();
    let server = start(&world);
    let alert = world.fork.issues().remove(0);
    assert_says(&alert.body, &["new pull request of the fork"]);
    for _ in 0..2 {
        ask(
            &world,
            &server,
            alert.number,
            "maintainer",
            accept_commands(&alert.body)[0],
        );
        assert_eq!(
            world.fork.read(ROLLING, SET),
            Some(pin_file(&[&the_carry(&world), &world.beta]))
        );
    }
    let rolling = world.rolling_pulls().remove(0);
    assert_eq!(
        world
            .fork
            .concluded(rolling.head, "pinset")
            .conclusion
            .unwrap(),
        "success"
    );
    let body = world.fork.issues().remove(0).body;
    assert_says(&body, &[&format!("Do next: Merge [#{}]", rolling.number)]);
    assert!(
        accept_commands(&body).is_empty() && !body.contains("`pinset fix '"),
        "{body}"
    );
}

#[test]
fn a_carry_that_nobody_was_told_of_waits_for_another_command() {
    let world = Fixture::refusing_beta(WIDENED);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    world.fork.branch("beta", world.upstream.rev("b1"));
    assert_says(
        &morning.fix(&["--continue", "--push"]).expect(1).stdout,
        &["force-push", "carries it"],
    );
    assert!(carries(&world).is_empty());
    morning.fix(&["--push"]).expect(0);
    assert_eq!(
        morning.clone.file(SET),
        pin_file(&[&world.alpha, &the_carry(&world)])
    );
    assert_eq!(world.fork.rev("beta"), world.upstream.rev("b1"));
}

#[test]
fn a_pin_that_was_cut_from_the_forks_branch_is_cut_again_as_its_own_commits() {
    let world = Fixture::new();
    let fork = &world.fork;
    fork.branch_off("late", "master")
        .write("src/late.c", "int late;\n")
        .commit("Add late");
    fork.commit("late", "Add later", &[("src/later.c", "int later;\n")]);
    let late = fork.open_pull("late", "master");
    world.pin(&[&world.alpha, &late]);
    let morning = Morning::of(&world);
    let shown = morning.open(&[]).expect(0).stdout;
    assert_says(
        &shown,
        &[
            "Cutting downstream#2 again on b2",
            "2 commits",
            "Add later",
            "the fork's own branch",
        ],
    );
    morning.fix(&["--continue", "--push"]).expect(0);

    let carry = the_carry(&world);
    assert_eq!(morning.clone.file(SET), pin_file(&[&world.alpha, &carry]));
    assert_eq!(
        fork.rev(format!("{}~2", carry.head)),
        world.upstream.rev("b2")
    );
    let authored = |head| fork.git(&["log", "-2", "--format=%an %ad %s", &format!("{head}")]);
    assert_eq!(authored(carry.head), authored(late.head));
    assert_eq!(
        (fork.read(carry.head, SET), fork.rev("late")),
        (None, late.head)
    );
    morning.pinset.run(&["sim"]).expect(0);
}

/// A pin that stands on a branch which upstream has squashed, with one line rewritten.
fn on_squashed_work(world: &Fixture) -> Pr {
    let (fork, lines) = (&world.fork, numbered_lines("model", 40));
    fork.branch_off("model", world.upstream.rev("b1"))
        .write("src/model.c", &lines)
        .commit("Add a model");
    fork.branch_off("vision", "model")
        .replace(
            "src/model.c",
            "int model30;\n",
            "int model30;\nint vision;\n",
        )
        .commit("Add vision");
    let squash = lines.replace("int model13;", "long model13;");
    let squash = world.upstream.on("master").write("src/model.c", squash);
    world
        .upstream
        .release("b4", squash.commit("Add a model (#9)"), 0);
    world.upstream.pass_hours(24);
    fork.open_pull("vision", "model")
}

#[test]
fn a_pin_on_squashed_work_keeps_only_its_own_and_no_stale_copy() {
    let world = Fixture::new();
    world.pin(&[&on_squashed_work(&world)]);
    let server = start(&world);
    let alert = world.fork.issues().remove(0);
    assert_says(
        &alert.body,
        &[
            "cut again on b4",
            "Add vision",
            "What goes: 1 commit whose work is mostly upstream",
            "src/model.c: int model13;",
        ],
    );
    ask(
        &world,
        &server,
        alert.number,
        "maintainer",
        accept_commands(&alert.body)[0],
    );
    let carry = the_carry(&world);
    let upstreams = world.upstream.read("b4", "src/model.c").unwrap();
    assert_eq!(
        world.fork.read(carry.head, "src/model.c").unwrap(),
        upstreams.replace("int model30;\n", "int model30;\nint vision;\n")
    );
    assert_eq!(world.fork.read(ROLLING, SET), Some(pin_file(&[&carry])));
}

#[test]
fn a_recut_that_leaves_nothing_drops_the_pin() {
    let world = Fixture::new();
    let pin = on_squashed_work(&world);
    let later = world.upstream.on("master").replace(
        "src/model.c",
        "int model30;\n",
        "int model30;\nint vision;\n",
    );
    let later = later
        .replace(
            "src/model.c",
            "int model10;\nint model11;\nint model12;\n",
            "",
        )
        .commit("Add vision too");
    world.upstream.release("b5", later, 7);
    world.pin(&[&world.alpha, &pin]);
    let morning = Morning::of(&world);
    assert_says(&morning.open(&[]).expect(0).stdout, &["Nothing stays"]);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(morning.clone.file(SET), pin_file(&[&world.alpha]));
    assert!(carries(&world).is_empty());
}

#[test]
fn a_pin_that_is_stacked_on_a_recut_one_is_cut_again_on_that() {
    let world = Fixture::new();
    let (fork, parent) = (&world.fork, on_squashed_work(&world));
    fork.branch_off("audio", "vision")
        .replace("src/model.c", "int vision;\n", "int vision;\nint audio;\n")
        .commit("Add audio");
    world.pin(&[&parent, &fork.open_pull("audio", "vision")]);
    let morning = Morning::of(&world);
    assert_says(
        &morning.open(&[]).expect(0).stdout,
        &["src/model.c: int model13;"],
    );
    std::fs::write(morning.work_tree.join("src/a.c"), "int by_hand;\n").unwrap();
    morning.fix(&[]);
    assert_says(
        &morning.fix(&["--continue", "--push"]).stdout,
        &["again on downstream#"],
    );
    morning.fix(&["--continue", "--push"]).expect(0);
    let heads: Vec<_> = carries(&world)
        .iter()
        .map(|carry| fork.rev(&carry.branch))
        .collect();
    assert_eq!(
        (heads.len(), fork.rev(format!("{}^", heads[1]))),
        (2, heads[0])
    );
    assert_eq!(fork.read(heads[1], "src/a.c").unwrap(), "int by_hand;\n");
    morning.pinset.run(&["sim"]).expect(0);
}

#[test]
fn a_carry_with_work_of_its_own_is_kept_when_upstream_takes_the_original() {
    let world = refusing_alpha();
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    let path = morning.work_tree.join("src/b.c");
    std::fs::write(&path, morning.file("src/b.c") + "int by_hand;\n").unwrap();
    let listed = morning.clone.file(SET);
    morning.fix(&["--continue"]).expect(1).says("carries it");
    assert_eq!(morning.clone.file(SET), listed);
    morning.fix(&["--push"]).expect(0);
    world.pin(&[&the_carry(&world)]);

    let taken = world.upstream.on("master").write(
        "src/a.c",
        world.fork.read(the_carry(&world).head, "src/a.c").unwrap(),
    );
    let taken = taken.commit("Add alpha (#1)");
    world.upstream.mark_merged(world.alpha.number, taken);
    world.upstream.release("b5", taken, 7);
    assert_says(&audit(&world), &["still changes", "src/b.c"]);
    let repin = world.github.pinset().run(&["repin", "--repo", FORK]);
    assert!(!repin.stdout.contains("has its work"), "{}", repin.stdout);
}
