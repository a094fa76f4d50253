//! `pinset doctor`

use crate::support::github::APP_ID;
use crate::support::server::{Postgres, Server};
use crate::support::*;

fn ping() -> Event {
    Event::new("ping", &serde_json::json!({}))
}

/// A repository with the App installed, whose one delivery arrived.
fn installed() -> (GitHub, Hosted, u64) {
    let github = GitHub::start();
    let fork = github.repo(FORK);
    fork.commit("master", "Start", &[("README.md", "")]);
    let installation = fork.install();
    github.record_delivery(&ping(), 202);
    (github, fork, installation)
}

fn doctor(github: &GitHub) -> Run {
    Server::settings(github).run(&["doctor"])
}

#[test]
fn a_sound_installation_has_nothing_to_mend_and_is_left_as_it_was() {
    let (github, fork, _) = installed();
    fork.require_check("pinset", Some(APP_ID), true);
    let pinset = Server::settings(&github);

    let run = pinset
        .run(&["doctor"])
        .expect(0)
        .says("master requires `pinset` from this App");

    // This test must pass without bubblewrap.
    let ailing = |line: &&str| line.starts_with("warn") && !line.contains("build sandbox");
    assert_eq!(run.stdout.lines().find(ailing), None);
    for subject in [
        "git",
        "simulation sandbox",
        "database",
        "key",
        "permissions",
        "deliveries",
    ] {
        assert!(run.stdout.contains(&format!("ok    {subject}: ")), "{run}");
    }
    assert!(!pinset.home().join("data").exists());
    assert!(!github.requests().iter().any(|request| request.is_write()));
}

#[test]
fn it_tells_how_firmly_the_check_is_required() {
    let (github, fork, _) = installed();
    fork.require_check("build", Some(7), false);
    doctor(&github)
        .expect(0)
        .says("warn  downstream/engine: master does not require `pinset`");

    fork.require_check("pinset", None, false);
    doctor(&github)
        .expect(0)
        .says("from any source")
        .says("require a merge queue or");

    fork.require_check_by_classic_protection("pinset", Some(APP_ID));
    doctor(&github)
        .expect(0)
        .says("from this App")
        .says("classic branch protection may");

    fork.require_merge_queue();
    fork.disable_issues();
    doctor(&github)
        .expect(0)
        .says("merges only onto the target")
        .says("issues are off");

    fork.require_check("pinset", Some(7), false);
    doctor(&github)
        .expect(1)
        .says("from App 7, which this App cannot satisfy");
}

#[test]
fn it_names_what_the_app_and_its_installation_lack() {
    let (github, _, installation) = installed();
    let pinset = Server::settings(&github);
    pinset
        .run(&["doctor", "--repo", "downstream/other"])
        .expect(1)
        .says("not installed on downstream/other");

    github.grant("checks", "read");
    github.unsubscribe("merge_group");
    github.ask_for("contents", "write");
    doctor(&github)
        .expect(1)
        .says("the App lacks checks: write")
        .says("not subscribed to merge_group")
        .says("has not approved contents: write");

    github.suspend(installation);
    doctor(&github).expect(1).says("unsuspend it at");
    github.uninstall(installation);
    doctor(&github)
        .expect(1)
        .says("/apps/pinset/installations/new");
}

#[test]
fn it_warns_when_the_app_may_push_but_not_workflows() {
    let (github, ..) = installed();
    github.grant("contents", "write");
    doctor(&github)
        .expect(0)
        .says("warn  permissions")
        .says("add workflows: write");
    github.grant("workflows", "write");
    doctor(&github).expect(0).says("ok    permissions");
}

#[test]
fn a_failed_delivery_counts_until_it_is_redelivered() {
    let (github, ..) = installed();
    let (refused, unanswered) = (ping(), ping());
    github.record_delivery(&refused, 401);
    doctor(&github)
        .expect(1)
        .says("make PINSET_WEBHOOK_SECRET and");
    github.record_delivery(&unanswered, 0);
    doctor(&github).expect(1).says("failed to connect to host");

    github.record_delivery(&refused, 202);
    for _ in 0..120 {
        github.record_delivery(&ping(), 202);
    }
    doctor(&github)
        .expect(0)
        .says("warn  deliveries: 122 of the last 123 events arrived");
}

#[test]
fn it_names_what_is_wrong_on_this_machine() {
    let (github, ..) = installed();
    let pinset = Server::settings(&github);
    let junk = pinset.home().join("pinset.db");
    std::fs::write(&junk, "neither a key nor a database ".repeat(40)).unwrap();
    let (junk, home) = (junk.to_str().unwrap(), pinset.home().to_str().unwrap());

    for (name, value, message) in [
        ("PINSET_PRIVATE_KEY_FILE", junk, "is not an RSA private key"),
        ("PINSET_APP_ID", "1", "FAIL  key: GitHub answered 401"),
        ("PINSET_APP_ID", "one", "FAIL  settings: PINSET_APP_ID"),
        ("PINSET_WEBHOOK_SECRET", "", "FAIL  webhook secret"),
        ("PINSET_DATA_DIR", junk, "FAIL  database: cannot write in"),
        ("PINSET_DATA_DIR", home, "FAIL  database"),
        ("PATH", home, "FAIL  git"),
    ] {
        pinset
            .clone()
            .env(name, value)
            .run(&["doctor"])
            .expect(1)
            .says(message);
    }
    let unconfined = pinset.env("PINSET_UNCONFINED", "simulations");
    unconfined
        .run(&["doctor"])
        .expect(0)
        .says("warn  simulation sandbox: switched off");
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn it_tries_postgresql_and_bubblewrap() {
    let (github, ..) = installed();
    let database = Postgres::create();
    let pinset = Server::settings(&github).env("PINSET_DATABASE_URL", &database.url);
    pinset
        .run(&["doctor"])
        .expect(0)
        .says("PostgreSQL answers")
        .says("bubblewrap works");

    database.set_reachable(false);
    pinset.run(&["doctor"]).expect(1).says("FAIL  database");
}

/// Settings whose PATH starts with `PREFIX/bin`, after `install` has run in that prefix.
fn with_git_of_its_own(github: &GitHub, install: &str) -> Pinset {
    let pinset = Server::settings(github);
    let prefix = pinset.home().join("prefix");
    std::fs::create_dir(&prefix).unwrap();
    let mut shell = std::process::Command::new("sh");
    let script = format!("mkdir bin lib; real=$(command -v git); {install}");
    let status = shell.args(["-ec", &script]).current_dir(&prefix).status();
    assert!(status.unwrap().success());
    let path = std::env::var("PATH").unwrap();
    pinset.env("PATH", format!("{}/bin:{path}", prefix.display()))
}

#[test]
fn a_git_with_libraries_in_its_own_prefix_works_in_the_sandbox() {
    let (github, ..) = installed();
    let install = r#"
        echo "const char *real = \"$real\";" | cc -shared -fPIC -xc - -o lib/libreal.so
        echo '#include <unistd.h>
        extern const char *real;
        int main(int n, char **words) { return execv(real, words); }' |
            cc -xc - -Llib -lreal -Wl,-rpath,"$PWD/lib" -o bin/git"#;
    let run = with_git_of_its_own(&github, install).run(&["doctor"]);
    run.expect(0).says("ok    simulation sandbox: git merges");
}

#[test]
fn a_git_that_works_only_outside_the_sandbox_fails() {
    let (github, ..) = installed();
    let install = r#"
        echo "exec $real \"\$@\"" >choice
        printf '#!/bin/sh\n. %s/choice\n' "$PWD" >bin/git; chmod +x bin/git"#;
    let run = with_git_of_its_own(&github, install).run(&["doctor"]);
    run.expect(1)
        .says("ok    git: ")
        .says("FAIL  simulation sandbox: a trial merge failed");
}

#[test]
fn it_reads_upstream_with_the_forks_token() {
    let world = Fixture::new();
    world.github.record_delivery(&ping(), 202);
    doctor(&world.github)
        .expect(0)
        .says("upstream: upstream/engine lists its releases and serves");

    let elsewhere = Server::settings(&world.github).env("PINSET_GITHUB_GIT", "file:///nowhere");
    elsewhere
        .run(&["doctor"])
        .says("upstream: cannot fetch from upstream/engine");
}
