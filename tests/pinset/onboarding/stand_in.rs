//! The stand-in refuses what GitHub would, or the tests that rest on it prove nothing.

use crate::support::*;

#[test]
fn pull_requests_follow_pushes_by_real_git_that_has_a_token_for_them() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    let head = clone
        .branch_off("beta", world.beta.head)
        .write("more", "x")
        .commit("More");
    let push = |login: &str| {
        let credentials = format!("//x-access-token:{}@", world.github.token_for(login));
        let url = format!(
            "{}/{FORK}.git",
            world.github.site().replace("//", &credentials)
        );
        clone
            .git_command()
            .args(["push", &url, "beta"])
            .output()
            .unwrap()
    };

    let refused = push("stranger");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("denied to stranger"));
    assert!(world.github.take_events().is_empty());

    assert!(push("maintainer").status.success());
    let events = world.github.take_events();
    let names: Vec<_> = events.iter().map(|e| (&*e.name, &*e.action)).collect();
    assert_eq!(names, [("push", ""), ("pull_request", "synchronize")]);
    assert_eq!(world.fork.rev("refs/pull/1/head"), head);
}

#[test]
fn the_fixture_s_pins_merge_as_it_says() {
    let world = Fixture::new();
    let merges = |tag: &str, pin: &Pr| {
        let mut git = world.upstream.git_command();
        git.args(["merge-tree", "--write-tree", tag, &pin.head.to_string()]);
        git.output().unwrap().status.success()
    };
    assert!(merges("b3", &world.alpha) && merges("b2", &world.clashing));
    assert!(!merges("b3", &world.clashing));

    world.upstream.squash_pull(world.alpha.number);
    assert!(world.upstream.read("master", "src/alpha.c").is_some());
    assert!(!world.upstream.contains("master", world.alpha.head));
    let pr = world.propose("drop-alpha", &[&world.beta]);
    world.fork.merge_pull(pr.number);
    assert_eq!(
        world.fork.read("master", SET),
        Some(pin_file(&[&world.beta]))
    );
}
