//! Installations are kept apart, secrets stay in, and data goes when the App does.

use std::fs;

use super::World;
use super::recovery::files;
use crate::support::github::WEBHOOK_SECRET;
use crate::support::server::Server;
use crate::support::{Fixture, SET, pin_file, wait_for};

#[test]
fn one_installation_cannot_use_what_another_has_fetched() {
    let world = World::with(|pinset| pinset.env("PINSET_ACCOUNTS", "*"));
    assert_eq!(world.verdict(world.fork.rev("master")), "success");
    // The first installation's mirror holds `beta`. This project shares no objects with it.
    let (base, other) = (world.github.repo("base/tool"), "neighbour/tool");
    base.release("v1", base.commit("master", "Start", &[("a", "a\n")]), 48);
    let other = base.fork(other);
    other.commit("own", "Add b", &[("b", "b\n")]);
    let borrowed = other.open_pull("own", "master").at(world.beta.head);
    other.install();
    other.commit("topic", "Pin it", &[(SET, &pin_file(&[&borrowed]))]);
    let pr = other.open_pull("topic", "master");
    world.settle();

    let check = other.check(pr.head, "pinset").unwrap();
    assert_eq!(check.conclusion.unwrap(), "failure");
    assert!(!check.summary.contains("beta"), "{}", check.summary);
    let homes = fs::read_dir(world.server.data_dir().join("repos")).unwrap();
    let has_beta = |home: fs::DirEntry| {
        let mirror = git2::Repository::open_bare(home.path().join("0/mirror.git"));
        mirror.unwrap().find_commit(world.beta.head).is_ok()
    };
    let mut found: Vec<_> = homes.flatten().map(has_beta).collect();
    found.sort();
    assert_eq!(found, [false, true]);
}

#[test]
fn a_repository_that_fills_its_seats_does_not_starve_another() {
    let world = World::with(|pinset| pinset.env("PINSET_ACCOUNTS", "*"));
    let quiet = world.upstream.fork("neighbour/engine");
    quiet.install();
    world.settle();
    let stall = world.github.hold("GET /repos/downstream/engine/pulls/");
    for n in 0..20 {
        world.unrelated(&format!("notes{n}"));
    }
    world.github.deliver();
    stall.wait_until_reached();
    quiet.commit("notes", "Add notes", &[("NOTES.md", "x")]);
    let pr = quiet.open_pull("notes", "master");
    world.github.deliver();

    assert_eq!(
        quiet.concluded(pr.head, "pinset").conclusion.unwrap(),
        "success"
    );
    // Had the stalled requests timed out, they would have freed seats too.
    assert!(world.server.logged("the job failed").is_empty());
}

#[test]
fn no_secret_reaches_a_log_a_report_or_the_disk() {
    let fixture = Fixture::new();
    let github = &fixture.github;
    fixture.fork.make_private();
    let pinset = Server::settings(github)
        .env("PINSET_GITHUB_GIT", github.site())
        .env("PINSET_LOG", "trace");
    let server = Server::start_with(github, pinset);
    let pr = fixture.propose("topic", &[&fixture.alpha, &fixture.beta, &fixture.gamma]);
    server.settle(github);
    let check = fixture.fork.check(pr.head, "pinset").unwrap();
    assert_eq!(check.conclusion.as_deref(), Some("success"), "{check:#?}");

    let key = fs::read_to_string(github.key_file()).unwrap();
    let mut secrets = github.tokens();
    secrets.extend([WEBHOOK_SECRET.into(), key.lines().nth(3).unwrap().into()]);
    let stored = files(&server.data_dir()).into_iter().flat_map(fs::read);
    let mut texts: Vec<_> = stored
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect();
    texts.extend([server.log(), server.get("/metrics").1, check.summary]);
    texts.extend(github.requests().into_iter().map(|request| request.path));
    for secret in secrets {
        assert!(!texts.iter().any(|text| text.contains(&secret)), "{secret}");
    }
    // Whoever has a run's id can read its page.
    let page = check.details_url.unwrap();
    assert_eq!(server.get(&page).0, 200);
    assert!(!server.log().contains(page.rsplit('/').next().unwrap()));
}

#[test]
fn uninstalling_removes_a_repositorys_data_and_suspending_keeps_it() {
    let mut world = World::new();
    let page = world.check(world.fork.rev("master")).details_url.unwrap();
    let repos = world.server.data_dir().join("repos");
    world.github.suspend(world.installation);
    world.tick();
    assert_eq!(world.server.get(&page).0, 200);
    assert!(!files(&repos).is_empty());

    world.github.uninstall(world.installation);
    world.settle();
    assert_eq!(world.server.get(&page).0, 404);
    wait_for("the mirror to go", || {
        files(&repos).is_empty().then_some(())
    });
}

#[test]
fn mirrors_and_runs_are_pruned_to_their_limits() {
    let mut world = World::with(|pinset| {
        pinset
            .env("PINSET_MAX_MIRRORS_MB", "0")
            .env("PINSET_MAX_RUNS_MB", "0")
    });
    let pr = world.passing("topic");
    world.settle();
    let page = world.check(pr.head).details_url.unwrap();
    assert_eq!(world.server.get(&page).0, 200);
    world.tick();
    assert_eq!(world.server.get(&page).0, 404);
    assert_eq!(world.verdict(pr.head), "success");

    world.server.kill();
    let settings = Server::settings(&world.github).env("PINSET_MAX_MIRRORS_MB", "0");
    let settings = settings.env("PINSET_DATA_DIR", world.server.data_dir());
    let repos = world.server.data_dir().join("repos");
    assert!(!files(&repos).is_empty());
    let _idle = Server::spawn(settings, &["serve", "--no-workers"]);
    wait_for("the mirror to go", || {
        files(&repos).is_empty().then_some(())
    });
}
