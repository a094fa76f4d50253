//! Which tags a set is merged onto.

use serde_json::{Value, json};

use super::lab::each;
use crate::support::{FORK, Fixture, Run, SET, pin_file};

fn sim(world: &Fixture, flags: &[&str]) -> Run {
    world
        .github
        .pinset()
        .run(&[&["sim", "--repo", FORK, "--format", "json"], flags].concat())
}

fn tags(world: &Fixture, flags: &[&str]) -> Value {
    each(&sim(world, flags).expect(0).json()["tags"], "tag")
}

fn configure(world: &Fixture, base: &str) {
    world.fork.commit(
        "master",
        "Configure",
        &[(".github/pinset.toml", &format!("[base]\n{base}\n"))],
    );
}

#[test]
fn each_word_names_its_tags_in_the_order_given() {
    let world = Fixture::new();
    let tip = world
        .upstream
        .commit("master", "Untagged", &[("later", "x\n")]);
    assert_eq!(tags(&world, &[]), json!(["b2", "b3"]));
    assert_eq!(
        tags(&world, &["--tags", "newest,aged,b1..b3"]),
        json!(["b3", "b2", "b1"])
    );
    let report = sim(&world, &["--tags", &format!("tip,{tip}")])
        .expect(0)
        .json();
    assert_eq!(
        each(&report["tags"], "commit"),
        json!([tip.to_string(), tip.to_string()])
    );
    sim(&world, &["--tags", "b3..b1"])
        .expect(2)
        .says("write b1..b3");
    sim(&world, &["--tags", "b99"])
        .expect(2)
        .says("no tag or commit b99");
}

#[test]
fn candidates_are_published_releases_that_match_in_order_of_publication() {
    let world = Fixture::new();
    world.upstream.release("b0", "b1", 3);
    world.upstream.release("nightly-build", "b3", 0);
    world.upstream.tag("b8", "b3");
    world.upstream.tag("b9", "b3");
    world.upstream.list_release("b9", None);
    assert_eq!(tags(&world, &[]), json!(["b2", "b0", "b3"]));
}

#[test]
fn a_long_window_is_sampled_and_says_so() {
    let world = Fixture::new();
    for tag in 4..=10 {
        world.upstream.release(&format!("b{tag}"), "b3", 0);
    }
    configure(&world, "max_tags = 3");
    let report = sim(&world, &[]).expect(0).json();
    assert_eq!(each(&report["tags"], "tag"), json!(["b2", "b6", "b10"]));
    assert!(report["not_covered"].to_string().contains("9 tags"));
}

#[test]
fn no_candidate_is_an_error() {
    let world = Fixture::new();
    configure(&world, "tag_pattern = '^v'");
    sim(&world, &[]).expect(2).says("no usable tag");
    configure(&world, "min_age = '30d'");
    sim(&world, &[])
        .expect(2)
        .says("no usable tag")
        .says("min_age");
}

#[test]
fn plain_tags_or_a_branch_can_be_the_base() {
    let world = Fixture::new();
    world.upstream.tag(
        "b7",
        world
            .upstream
            .commit("master", "Never released", &[("later", "x\n")]),
    );
    configure(&world, "source = 'tags'");
    assert_eq!(tags(&world, &[]), json!(["b7"]));

    configure(&world, &format!("source = 'branch'\nrepo = '{FORK}'"));
    world.fork.commit(
        "master",
        "Pin beta alone",
        &[(SET, &pin_file(&[&world.beta]))],
    );
    let report = sim(&world, &[]).expect(0).json();
    assert_eq!(
        each(&report["tags"], "commit"),
        json!([world.fork.rev("master").to_string()])
    );
}

#[test]
fn a_target_whose_base_yields_no_tag_does_not_block_its_repair() {
    let world = Fixture::new();
    let propose = |branch: &str, base: &str| {
        world.fork.commit(
            branch,
            "Edit",
            &[(".github/pinset.toml", &format!("[base]\n{base}\n"))],
        );
        world.fork.open_pull(branch, "master").number.to_string()
    };
    let narrow = "tag_pattern = '^b1$'";
    assert_eq!(
        tags(&world, &["--pr", &propose("loosen", narrow)]),
        json!(["b2", "b3"])
    );
    configure(&world, "tag_pattern = '^v'");
    assert_eq!(
        tags(&world, &["--pr", &propose("mend", narrow)]),
        json!(["b1"])
    );
}
