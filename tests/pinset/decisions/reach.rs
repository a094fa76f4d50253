//! Which tags the nightly reaches, and which it passes over.

use serde_json::Value;

use super::{CONFIG, assert_has, assert_lacks, online};
use crate::support::Fixture;

/// After `b3`, releases this many aged tags from `b10` on, each of which refuses `alpha`.
fn with_bad_tags(count: i64) -> Fixture {
    let world = Fixture::new();
    world.upstream.pass_hours(100);
    let mut line = "int a5;".to_owned();
    for index in 0..count {
        let new = format!("long a5 = {index};");
        let commit = world
            .upstream
            .on("master")
            .replace("src/a.c", &line, &new)
            .commit("Break");
        world
            .upstream
            .release(&format!("b{}", 10 + index), commit, 50 - index);
        line = new;
    }
    world
}

fn sim(world: &Fixture) -> Value {
    online(world, &["sim", "--format", "json"]).json()
}

#[test]
fn the_nightly_falls_back_only_as_far_as_it_is_configured_to() {
    assert_eq!(sim(&with_bad_tags(6))["fallback_tag"], "b3");

    let world = with_bad_tags(7);
    let report = sim(&world);
    assert_eq!(report["fallback_tag"], Value::Null);
    assert_has(report["no_fallback"].as_str().unwrap(), "back to b10");
    world.fork.commit(
        "master",
        "Reach further",
        &[(CONFIG, "[base]\nmax_fallback = 7\n")],
    );
    assert_eq!(sim(&world)["fallback_tag"], "b3");
}

#[test]
fn the_nightly_never_falls_below_the_base_of_the_forks_latest_release() {
    let world = with_bad_tags(2);
    world.fork.list_release("b3-mix-0123abc", Some(30));
    assert_eq!(sim(&world)["fallback_tag"], "b3");

    world.fork.list_release("b10-mix-0123abc", Some(20));
    world.fork.list_release("docs-2026", Some(10));
    let report = sim(&world);
    assert_eq!(report["fallback_tag"], Value::Null);
    assert_has(report["no_fallback"].as_str().unwrap(), "b10-mix-0123abc");
}

#[test]
fn a_late_release_of_an_old_line_names_the_one_that_it_hides() {
    let world = Fixture::new();
    world.fork.commit(
        "master",
        "Follow",
        &[(CONFIG, "[base]\ntag_pattern = '^v'\n")],
    );
    world.upstream.release("v1.9.0", "b1", 30);
    world.upstream.release("v1.10.0", "b3", 20);
    assert_lacks(&sim(&world)["not_covered"].to_string(), "passed over");

    world.upstream.release("v1.9.1", "b2", 10);
    let report = sim(&world);
    assert_eq!(report["tags"][0]["tag"], "v1.9.1");
    assert_has(
        &report["not_covered"].to_string(),
        "v1.10.0 was passed over: v1.9.1 came later",
    );
}
