//! Where the set and its commits come from: a clone, a repository, a pull request.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::lab::each;
use crate::support::{FORK, Fixture, Oid, Pr, Run, SET, pin_file};

fn on_pr(world: &Fixture, pr: &Pr, flags: &[&str]) -> Run {
    let number = pr.number.to_string();
    world.github.pinset().run(
        &[
            &["sim", "--repo", FORK, "--pr", &number, "--format", "json"],
            flags,
        ]
        .concat(),
    )
}

fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = std::fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                contents(&path)
            } else {
                [(path.clone(), std::fs::read(path).unwrap())].into()
            }
        })
        .collect()
}

#[test]
fn in_a_clone_it_reads_uncommitted_edits_fetches_elsewhere_and_then_works_offline() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    clone.git(&["remote", "add", "upstream", world.upstream.dir()]);
    clone.write(SET, pin_file(&[&world.alpha, &world.beta, &world.gamma]));
    let before = contents(clone.path());
    let pinset = world.github.pinset().in_dir(clone.path().join("src"));

    let report = pinset
        .run(&["sim", "--against", "HEAD", "--format", "json"])
        .expect(0)
        .json();
    assert_eq!(each(&report["changes"], "pin"), json!(["upstream#2"]));
    let text = pinset
        .run(&["sim", "--offline", "--tags", "b2"])
        .expect(0)
        .says("3 pins");
    assert!(
        !text.stdout.contains('\x1b') && text.stderr.is_empty(),
        "{text}"
    );
    assert!(contents(clone.path()) == before, "the clone was written to");
}

#[test]
fn a_shallow_clone_works_with_the_network() {
    let world = Fixture::new();
    let clone = crate::support::Repo::new();
    clone.git(&[
        "remote",
        "add",
        "origin",
        &format!("file://{}", world.fork.dir()),
    ]);
    clone.git(&["pull", "--quiet", "--depth=1", "origin", "master"]);
    world
        .github
        .pinset()
        .run(&["sim", "-C", clone.dir()])
        .expect(0)
        .says("2 pins");
}

#[test]
fn a_damaged_mirror_is_fetched_again() {
    let world = Fixture::new();
    let pinset = world.github.pinset();
    pinset.run(&["sim", "--repo", FORK]).expect(0);
    for (pack, mut bytes) in contents(&pinset.cache().join("mirrors"))
        .into_iter()
        .filter(|(path, _)| path.extension() == Some("pack".as_ref()))
    {
        let end = bytes.len() - 20;
        bytes[12..end].fill(7);
        std::fs::remove_file(&pack).unwrap();
        std::fs::write(pack, bytes).unwrap();
    }
    pinset
        .run(&["sim", "--repo", FORK, "--no-shortcuts"])
        .expect(0);
}

#[test]
fn a_pull_request_is_judged_as_merged_into_its_targets_current_head() {
    let world = Fixture::new();
    world.fork.commit("docs", "Unrelated", &[("NOTES", "x\n")]);
    let pr = world.fork.open_pull("docs", "master");
    world.fork.commit(
        "master",
        "Pin more",
        &[(SET, &pin_file(&[&world.alpha, &world.beta, &world.gamma]))],
    );
    assert_eq!(
        on_pr(&world, &pr, &[]).expect(0).json()["pins"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn an_optional_pin_is_skipped_once_its_pull_request_is_not_open() {
    let world = Fixture::new();
    let set =
        json!({ "prs": [world.alpha.url(), { "url": world.gamma.url(), "required": false }] });
    world
        .fork
        .commit("master", "Optional", &[(SET, &set.to_string())]);
    let merges = || {
        each(
            &world
                .github
                .pinset()
                .run(&["sim", "--repo", FORK, "--format", "json"])
                .expect(0)
                .json()["tags"][0]["pins"],
            "merge",
        )
    };
    assert_eq!(merges(), json!(["clean", "clean"]));
    world.upstream.close_pull(world.alpha.number);
    world.upstream.close_pull(world.gamma.number);
    assert_eq!(merges(), json!(["clean", "skipped"]));
}

#[test]
fn a_commit_that_cannot_be_fetched_is_an_error_unless_it_is_the_baselines() {
    let world = Fixture::new();
    let lost = world.gamma.at(Oid::from_bytes(&[7; 20]).unwrap());
    on_pr(&world, &world.propose("lost", &[&world.alpha, &lost]), &[])
        .expect(2)
        .says("pr-set.json:4")
        .says("does not have it");

    world.fork.commit(
        "master",
        "Break",
        &[(SET, &pin_file(&[&world.alpha, &lost]))],
    );
    let report = on_pr(
        &world,
        &world.propose("mend", &[&world.alpha, &world.gamma]),
        &[],
    )
    .expect(0)
    .json();
    assert!(
        report["baseline"].is_null() && report["not_covered"].to_string().contains("no baseline")
    );
}

#[test]
fn a_short_id_is_simulated_as_if_clean_and_fails_the_run() {
    let world = Fixture::new();
    let url = world.gamma.url();
    world.fork.commit(
        "short",
        "Paste",
        &[(SET, &json!({ "prs": [url[..url.len() - 30]] }).to_string())],
    );
    let report = on_pr(&world, &world.fork.open_pull("short", "master"), &[])
        .expect(1)
        .says(&url)
        .json();
    assert_eq!(
        (&report["tags"][0]["ok"], &report["audit"][0]["rule"]),
        (&json!(true), &json!("entry-form"))
    );
}

#[test]
fn with_applies_other_pull_requests_pin_by_pin_and_never_guesses() {
    let world = Fixture::new();
    let (alpha, beta) = (&world.alpha, &world.beta);
    let add = world.propose("add", &[alpha, beta, &world.gamma]);
    let drop = world.propose("drop", &[beta]);
    let rival = world.propose("rival", &[alpha, beta, &world.clashing]);
    let with = |pr: &Pr| on_pr(&world, &add, &["--with", &format!("#{}", pr.number)]);

    assert_eq!(
        each(&with(&drop).expect(0).json()["pins"], "pin"),
        json!(["downstream#1", "upstream#2"])
    );
    let order = |first: &Pr, second: &Pr| {
        let [first, second] = [first, second].map(|pr| pr.number.to_string());
        let flags = ["--with", &first, "--with", &second];
        each(&on_pr(&world, &drop, &flags).json()["pins"], "pin")
    };
    assert_eq!(
        [order(&add, &rival), order(&rival, &add)],
        [
            json!(["downstream#1", "upstream#2", "upstream#3"]),
            json!(["downstream#1", "upstream#3", "upstream#2"])
        ]
    );
    let other_commit = world.propose("other", &[alpha, beta, &world.gamma.at(alpha.head)]);
    with(&other_commit)
        .expect(2)
        .says("upstream#2 is pinned to");
    world.fork.close_pull(drop.number);
    with(&drop).expect(2).says("is not open");
}

#[test]
fn git_sends_the_token_and_does_without_where_it_is_refused() {
    let world = Fixture::new();
    world.fork.make_private();
    world.upstream.refuse_tokens();
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_GIT", world.github.site());
    pinset.run(&["sim", "--repo", FORK]).expect(0);
    let stored: Vec<u8> = contents(&pinset.cache()).into_values().flatten().collect();
    assert!(
        !world
            .github
            .tokens()
            .iter()
            .any(|token| String::from_utf8_lossy(&stored).contains(token))
    );
}

#[test]
fn a_pin_that_github_refuses_to_show_does_not_fail_the_change_that_drops_it() {
    let world = Fixture::new();
    let pr = world.propose("drop", &[&world.beta]);
    world.github.fail(
        "GET /repos/upstream/engine/pulls/1",
        usize::MAX,
        crate::support::Fault::Status(451),
    );
    on_pr(&world, &pr, &[]).expect(0).says("no baseline");
}

#[test]
fn a_pin_off_the_allow_list_fails_every_tag_and_is_never_mixed() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    clone.git(&["remote", "add", "friend", world.contributor.dir()]);
    let url = world.gamma.url().replace("upstream/", "contributor/");
    clone.write(SET, json!({ "prs": [url] }).to_string());
    let pinset = world.github.pinset().in_dir(clone.path());
    let report = pinset.run(&["sim", "--format", "json"]).expect(1).json();
    assert_eq!(each(&report["tags"], "ok"), json!([false, false]));
    pinset
        .run(&["mix", "--ref", "nightly"])
        .expect(2)
        .says("allow list");
}
