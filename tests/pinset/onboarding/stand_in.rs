//! The stand-in refuses what GitHub would, or the tests that rest on it prove nothing.

use serde_json::Value;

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

/// Calls the API directly, and returns the status, the ETag and the body.
fn get(github: &GitHub, token: &str, path: &str, etag: &str) -> (u16, String, Value) {
    let config = ureq::Agent::config_builder().http_status_as_error(false);
    let agent = config.proxy(None).build().new_agent();
    let mut answer = agent
        .get(format!("{}/repos/{path}", github.api()))
        .header("Authorization", format!("Bearer {token}"))
        .header("If-None-Match", etag)
        .call()
        .unwrap();
    let etag = answer
        .headers()
        .get("etag")
        .map(|header| header.to_str().unwrap());
    let etag = etag.unwrap_or_default().to_owned();
    let body = answer.body_mut().read_to_vec().unwrap();
    let body = serde_json::from_slice(&body).unwrap_or_default();
    (answer.status().as_u16(), etag, body)
}

#[test]
fn an_etag_changes_with_the_token_the_downloads_and_an_embedded_repository() {
    let world = Fixture::new();
    let (github, upstream) = (&world.github, &world.upstream);
    let (token, other) = (
        github.token_for("maintainer"),
        github.token_for("maintainer"),
    );
    let changes = |path: &str, change: &dyn Fn()| {
        let path = format!("{}/{path}", upstream.name);
        let (_, etag, _) = get(github, &token, &path, "");
        assert_eq!(get(github, &token, &path, &etag).0, 304);
        assert_eq!(get(github, &other, &path, &etag).0, 200);
        change();
        assert_eq!(get(github, &token, &path, &etag).0, 200);
    };
    changes("releases", &|| upstream.visit());
    changes(&format!("pulls/{}", world.alpha.number), &|| {
        upstream.commit("master", "Unrelated", &[("NEWS", "")]);
    });
}

#[test]
fn a_lagging_api_shows_the_past_until_it_catches_up() {
    let world = Fixture::new();
    let (github, fork) = (&world.github, &world.fork);
    let token = github.token_for("maintainer");
    let read = |path: &str| get(github, &token, &format!("{FORK}/{path}"), "");
    let old = world.propose("old", &[&world.alpha]);
    fork.lag();
    let head = fork.commit("old", "More", &[("NOTES", "")]).to_string();
    let new = world.propose("new", &[&world.beta]);
    let heads = || {
        let pull = read(&format!("pulls/{}", old.number)).2;
        let branch = read("branches/old").2;
        [pull["head"]["sha"].clone(), branch["commit"]["sha"].clone()]
    };
    assert_eq!(heads(), [&*old.head.to_string(); 2]);
    assert_eq!(read(&format!("pulls/{}", new.number)).0, 404);
    fork.catch_up();
    assert_eq!(heads(), [&*head; 2]);
    assert_eq!(read(&format!("pulls/{}", new.number)).0, 200);
}

#[test]
fn a_tree_is_listed_whole_or_says_that_it_is_truncated() {
    let world = Fixture::new();
    let token = world.github.token_for("maintainer");
    let path = format!("{FORK}/git/trees/{}?recursive=1", world.fork.rev("master"));
    let listing = || {
        let (.., listing) = get(&world.github, &token, &path, "");
        let entries = listing["tree"].as_array().unwrap();
        let has_set = entries.iter().any(|entry| entry["path"] == SET);
        (has_set, listing["truncated"] == true)
    };
    assert_eq!(listing(), (true, false));
    world.fork.truncate_trees();
    assert_eq!(listing(), (false, true));
}
