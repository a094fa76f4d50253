//! The whole comment on five kinds of pull request that maintainers really open.

use regex::Regex;

use super::{checked, comment, pin_editing, set_on_master};
use crate::support::{Fixture, Pr, SET, numbered_lines, pin_file};

const MANIFEST: &str = "release/feature-checks.json";

/// Takes out what differs from run to run.
fn steady(comment: &str) -> String {
    let time = Regex::new(r"\d+\.\d s with git 2[^·<]*[^ ·<]").unwrap();
    let page = Regex::new(r"https://[^)]*/runs/[0-9a-f]+").unwrap();
    page.replace(&time.replace(comment, "TIME"), "RUN-PAGE")
        .into()
}

fn evidence(world: &Fixture, pr: &Pr) -> String {
    let _running = checked(world, pr);
    steady(&comment(world, pr))
}

/// A pull request in the fork that adds one file.
fn feature(world: &Fixture, name: &str) -> Pr {
    world
        .fork
        .branch_off(name, world.upstream.rev("b1"))
        .write(
            &format!("src/{name}.c"),
            numbered_lines(&format!("{name}_option"), 8),
        )
        .commit(&format!("Add {name}"));
    world.fork.open_pull(name, "master")
}

#[test]
fn four_pins_repinned_at_once_stacked_on_another_open_pr() {
    let world = Fixture::new();
    let names = ["cache", "router", "sampler", "vision"];
    let old = names.map(|name| feature(&world, name));
    set_on_master(&world, &[&world.alpha, &old[0], &old[1], &old[2], &old[3]]);
    let below = world.propose(
        "below",
        &[
            &world.gamma,
            &world.alpha,
            &old[0],
            &old[1],
            &old[2],
            &old[3],
        ],
    );

    let fork = &world.fork;
    let heads = [
        fork.merge("cache", world.upstream.rev("b2")),
        fork.commit(
            "router",
            "Test the router",
            &[("tests/router.c", "void test_router(void);\n")],
        ),
        fork.on("sampler")
            .replace("src/sampler.c", "int sampler_option3;\n", "")
            .commit("Tidy up"),
        fork.on("vision")
            .rename("src/vision.c", "src/image.c")
            .commit("Rename vision"),
    ];
    let new: Vec<_> = old
        .iter()
        .zip(heads)
        .map(|(pin, head)| pin.at(head))
        .collect();
    fork.branch("repin", below.head);
    let pr = world.propose(
        "repin",
        &[
            &world.gamma,
            &world.alpha,
            &new[0],
            &new[1],
            &new[2],
            &new[3],
        ],
    );
    fork.retarget(pr.number, "below");

    let _running = checked(&world, &below);
    let check = fork.concluded(pr.head, "pinset (below)");
    assert_eq!(check.conclusion.as_deref(), Some("success"));
    insta::assert_snapshot!(steady(&comment(&world, &pr)));
}

#[test]
fn a_pin_swapped_for_another_pr_at_the_same_commit() {
    let world = Fixture::new();
    world.fork.branch("carry-alpha", world.alpha.head);
    let carrier = world.fork.open_pull("carry-alpha", "master");
    world.upstream.close_pull(world.alpha.number);
    let pr = world.propose("swap", &[&carrier, &world.beta]);
    insta::assert_snapshot!(evidence(&world, &pr));
}

#[test]
fn a_pin_added_on_top_of_an_earlier_one_that_it_needs() {
    let world = Fixture::new();
    let manifest = |more: &str| {
        let alpha =
            r#""alpha": {"owner": "upstream#1", "checks": [{"kind": "arch", "arch": "alpha"}]}"#;
        format!(
            r#"{{"features": {{{alpha}}}, "unchecked": {{"downstream#1": "a default only"{more}}}}}"#
        )
    };
    let append = |branch, line: &str| {
        world
            .fork
            .on(branch)
            .replace("src/b.c", "int b30;\n", &format!("int b30;\n{line}\n"))
            .commit("Register")
    };
    let logging = pin_editing(
        &world,
        "logging",
        "b1",
        ["src/b.c", "int b30;\n", "int b30;\nint register_logging;\n"],
    );
    let reasons = r#", "downstream#2": "logging only""#;
    let pins = pin_file(&[&world.alpha, &world.beta, &logging]);
    world.fork.commit(
        "master",
        "Pin logging",
        &[(SET, &pins), (MANIFEST, &manifest(reasons))],
    );

    world
        .fork
        .branch_off("beta-tuning", world.beta.head)
        .write("src/tuning.c", numbered_lines("beta_tuning", 6))
        .commit("Tune beta");
    append("beta-tuning", "int register_beta_tuning;");
    let tuning = world.fork.open_pull("beta-tuning", "beta");
    let reasons = format!(r#"{reasons}, "downstream#3": "speed only""#);
    world
        .fork
        .commit("add", "Account for it", &[(MANIFEST, &manifest(&reasons))]);
    let pr = world.propose("add", &[&world.alpha, &world.beta, &logging, &tuning]);
    insta::assert_snapshot!(evidence(&world, &pr));
}

#[test]
fn a_repin_after_an_upstream_refactor_moved_its_code() {
    let world = Fixture::new();
    let retry = pin_editing(
        &world,
        "retry",
        "b1",
        [
            "src/b.c",
            "int b20;\n",
            "int b20 = RETRY_LIMIT;\nint b20_backoff_ms = 250;\n",
        ],
    );
    set_on_master(&world, &[&world.alpha, &retry, &world.clashing]);
    let moved = world
        .upstream
        .on("master")
        .replace("src/b.c", "int b20;\n", "")
        .write("src/limits.c", "int b20;\n")
        .commit("Move the limits to a file of their own (#103)");
    world.upstream.release("b4", moved, 0);
    world.upstream.pass_hours(7);

    // The merge carries the limit over, and forgets the back-off.
    let repinned = world
        .fork
        .on("retry")
        .merge(moved)
        .write("src/b.c", world.upstream.read("b4", "src/b.c").unwrap())
        .write("src/limits.c", "int b20 = RETRY_LIMIT;\n")
        .commit("Merge b4");
    let pr = world.propose(
        "repin",
        &[&world.alpha, &retry.at(repinned), &world.clashing],
    );
    insta::assert_snapshot!(evidence(&world, &pr));
}

#[test]
fn a_pin_added_while_a_squash_merged_one_is_dropped() {
    let world = Fixture::new();
    let squash = world.upstream.squash_pull(world.alpha.number);
    world.upstream.release("b4", squash, 0);
    world.upstream.pass_hours(7);
    let next = world
        .upstream
        .commit("master", "Reword (#104)", &[("README.md", "The engine.\n")]);
    world.upstream.release("b5", next, 1);
    let pr = world.propose("swap", &[&world.beta, &feature(&world, "vision")]);
    insta::assert_snapshot!(evidence(&world, &pr));
}
