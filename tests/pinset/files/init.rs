//! `init`: each configuration is the smallest, and `sim` then works with it.

use crate::support::{Fixture, GitHub, Pinset, Repo, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";

/// Runs `init` and then `sim`. Gives the configuration's keys and the tags that were simulated.
#[track_caller]
fn init(pinset: Pinset, clone: &Repo, flags: &[&str]) -> (Vec<String>, Vec<String>) {
    let pinset = pinset.in_dir(clone.path());
    pinset.run(&[&["init"], flags].concat()).expect(0);
    let report = pinset.run(&["sim", "--format", "json"]).expect(0).json();
    let tags = report["tags"].as_array().unwrap().iter();
    let config = clone.file(CONFIG);
    let keys = config.lines().filter(|line| line.contains(" = "));
    (
        keys.map(Into::into).collect(),
        tags.map(|tag| tag["tag"].as_str().unwrap().into())
            .collect(),
    )
}

#[test]
fn a_fork_that_fits_the_defaults_needs_no_key_and_is_not_overwritten() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path());
    pinset.run(&["init", "--print"]).expect(0);
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    assert_eq!(
        init(pinset.clone(), &clone, &[]),
        (vec![], vec!["b2".into(), "b3".into()])
    );

    clone.write(CONFIG, "enabled = false\n");
    pinset.run(&["init"]).expect(2).says("--force");
    assert_eq!(clone.file(CONFIG), "enabled = false\n");
}

#[test]
fn a_second_pin_file_and_a_third_repository_each_get_a_key() {
    let world = Fixture::new();
    let third = world.contributor.open_pull("gamma", "master");
    let files = [
        (SET, &*pin_file(&[&world.alpha, &third])),
        ("old/pr-set.json", "{}"),
    ];
    world.fork.commit("master", "Pin a third party", &files);
    let clone = world.fork.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path());
    pinset.run(&["init"]).expect(2).says("several pin files");
    let (keys, _) = init(pinset, &clone, &["--set", SET]);
    assert_eq!(
        keys,
        [
            r#"set = "release/pr-set.json""#,
            r#"allow = ["contributor/engine"]"#
        ]
    );
}

#[test]
fn upstreams_habits_choose_the_source_and_the_pattern() {
    let github = GitHub::start();
    let upstream = github.repo("vendor/tool");
    let commit = |name: &str, time| upstream.on("master").write("f", name).at(time).commit(name);
    commit("start", 1_600_000_000);
    let clone = upstream.fork("acme/tool").clone_out();
    let (keys, tags) = init(github.pinset(), &clone, &[]);
    assert_eq!(
        (keys, tags),
        (vec![r#"source = "branch""#.into()], vec!["master".into()])
    );

    let names = [
        "tool-v1.1",
        "tool-v1.2-rc1",
        "tool-v1.2-rc2",
        "tool-v1.2-rc3",
        "tool-v1.2",
        "tip",
    ];
    for (time, name) in (1_600_000_001..).zip(names) {
        upstream.tag(name, commit(name, time));
    }
    let (keys, tags) = init(github.pinset(), &clone, &["--force"]);
    assert_eq!(
        keys,
        [r#"source = "tags""#, r"tag_pattern = '^tool-v\d+\.\d+$'"]
    );
    assert_eq!(tags, ["tool-v1.2"]);
}

#[test]
fn a_copy_that_is_no_fork_is_asked_for_its_upstream() {
    let world = Fixture::new();
    let copy = world.github.repo("acme/engine");
    copy.commit("master", "Start", &[("README.md", "")]);
    let clone = copy.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path());
    pinset.run(&["init"]).expect(2).says("--upstream");

    clone.git(&["remote", "add", "upstream", world.upstream.dir()]);
    let (keys, _) = init(pinset.clone(), &clone, &[]);
    assert_eq!(keys, [r#"repo = "upstream/engine""#]);
    pinset.run(&["add", &world.alpha.url()]).expect(0);
    pinset.run(&["sim"]).expect(0);
}

#[test]
fn a_repository_named_like_a_preset_gets_it_offline() {
    let clone = Repo::new();
    clone.git(&[
        "remote",
        "add",
        "origin",
        "git@github.com:acme/llama.cpp.git",
    ]);
    let run = Pinset::new().run(&["init", "-C", clone.dir(), "--offline", "--print"]);
    let printed = run.expect(0).stdout;
    let (settings, gates) = printed.split_once("\n\n").unwrap();
    assert!(settings.ends_with("\npreset = \"llama.cpp\""));
    assert!(gates.contains("[[gate]]") && !gates.contains("[base]"));
}

#[test]
fn the_nightlys_rules_are_those_that_its_files_show() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path());
    let printed = || pinset.run(&["init", "--print"]).expect(0);
    clone.write(
        ".github/workflows/nightly.yml",
        format!("run: ./merge-all {SET}"),
    );
    printed().says("[nightly]\nresolver = \"none\"\ncontract = \"none\"");
    clone.write("release/additive_merge.py", "");
    printed()
        .says("resolver = [\"python3\", \"{scripts}/additive_merge.py\"]\ncontract = \"none\"");
}
