//! Large inputs and a machine that runs short.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use super::lab::{Lab, each, lines};
use crate::support::Run;

#[test]
fn blame_starts_no_git_once_its_budget_is_spent() {
    let paths: Vec<_> = (0..40).map(|n| format!("f{n}.c")).collect();
    let contents: Vec<_> = paths
        .iter()
        .map(|path| lines(&path[..path.len() - 2], 5))
        .collect();
    let files = paths.iter().zip(&contents);
    let mut lab = Lab::with(
        &files
            .map(|(path, text)| (&**path, &**text))
            .collect::<Vec<_>>(),
    );
    let edit_all = |new: &'static str| {
        let paths = paths.clone();
        move |change: crate::support::repo::Change| {
            paths
                .iter()
                .fold(change, |change, path| change.replace(path, "number_3", new))
        }
    };
    let pin = lab.pin("b1", edit_all("ours"));
    lab.release("b2", "Two", edit_all("theirs"));

    let home = lab.pinset.home().to_owned();
    let (wrapper, log, config) = (home.join("git"), home.join("log"), home.join("c.toml"));
    let path = std::env::var("PATH").unwrap();
    let script = format!("#!/bin/sh\necho \"$*\" >>{log:?}\nPATH='{path}' exec git \"$@\"\n");
    std::fs::write(&wrapper, script).unwrap();
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::write(&config, "[blame]\nbudget = \"1ns\"\n").unwrap();
    lab.pinset = lab.pinset.env("PATH", format!("{}:{path}", home.display()));

    let flags = ["--tags", "b2", "--config", config.to_str().unwrap()];
    let report = lab.timeless(&[pin], &flags);
    let untraced = &report["tags"][0]["pins"][0]["cause"]["untraced"];
    assert_eq!(untraced.as_array().unwrap().len(), 40);
    let log = std::fs::read_to_string(log).unwrap();
    let merges = log.matches("merge-tree").count();
    assert!((1..20).contains(&merges), "{log}");
}

/// Each pin is ahead of every tag, so each contract holds the 5,000 files that upstream removed.
#[test]
fn tags_whose_contracts_do_not_fit_in_memory_together_keep_their_own_results() {
    let paths: Vec<_> = (0..5000).map(|n| format!("old/{}/{n}", n / 70)).collect();
    let lab = Lab::with(&Vec::from_iter(paths.iter().map(|path| (&**path, ""))));
    for tag in ["b2", "b3"] {
        lab.release(tag, "Add a line", |item| item.write(tag, lines(tag, 1)));
    }
    let ahead = lab.release("b4", "Remove the old files", |change| {
        paths
            .iter()
            .fold(change, |change, path| change.remove(path))
    });
    let pin = |n| {
        lab.pin(ahead, |item| {
            item.write(&format!("pin{n}"), lines("pin", 1))
        })
    };
    let pins: Vec<_> = (0..12).map(pin).collect();

    let report = lab.timeless(&pins, &["--tags", "b1,b2,b3"]);
    assert_eq!(each(&report["tags"], "tag"), json!(["b1", "b2", "b3"]));
    for (tag, owed) in report["tags"].as_array().unwrap().iter().zip([3, 2, 1]) {
        let contracts = each(&tag["pins"], "contract");
        assert_eq!(each(&contracts, "lines"), json!(vec![owed; 12]));
        assert_eq!(each(&contracts, "intact"), json!(vec![true; 12]));
    }
}

#[test]
fn nothing_that_is_printed_can_drive_or_reorder_a_terminal() {
    let path = "a\u{202e}\u{9b}b.c";
    let lab = Lab::with(&[(path, &lines("a", 9))]);
    let pin = lab.pin("b1", |change| change.replace(path, "number_3", "ours"));
    lab.release("b2", "Two", |our| our.replace(path, "number_3", "theirs"));
    let home = lab.pinset.home();
    let (config, tree) = (home.join("c.toml"), home.join("tree"));
    std::fs::write(&config, "\"a\\u202eb\" = 1\n").unwrap();
    let (config, tree) = (config.to_str().unwrap(), tree.to_str().unwrap());

    for (command, flags) in [
        ("sim", &[][..]),
        ("sim", &["--format", "json"]),
        ("sim", &["--config", config]),
        ("mix", &["--stop-at", "ggml-org#1", "--worktree", tree]),
    ] {
        let run = lab.run(command, &[pin], &[flags, &["--tags", "b2"]].concat());
        let printed = format!("{}{}", run.stdout, run.stderr);
        assert!(
            printed.contains("b.c") || flags.contains(&config),
            "{printed}"
        );
        assert!(!printed.contains(['\u{202e}', '\u{9b}']), "{printed}");
    }
    assert_eq!(
        lab.on("b2", &[pin])["pins"][0]["conflicts"][0]["path"],
        path
    );
}

#[test]
fn too_few_descriptors_are_never_called_damage_or_a_missing_git() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| change.replace("a.c", "number_3;", "ours;"));
    lab.release("b2", "Two", |item| {
        item.replace("a.c", "number_25;", "theirs;")
    });
    lab.repo.git(&["repack", "-adq"]);
    let set = lab.pin_file("set.json", &[pin]);

    let mut shortages = 0;
    for limit in 8..26 {
        let pinset = lab.pinset.command();
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("ulimit -n {limit} && exec \"$@\""), "sh"]);
        limited.arg(pinset.get_program()).env_clear();
        limited.envs(
            pinset
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        limited.args(["sim", "-C", lab.repo.dir(), "--set", &set, "--offline"]);
        let run = limited.args(["--tags", "b2", "--no-shortcuts"]).output();
        let run = Run::from_output(run.unwrap());
        if !run.stderr.is_empty() {
            shortages += 1;
            run.expect(2).says("ulimit -n");
        }
    }
    assert!((1..18).contains(&shortages));
}

#[test]
fn a_thread_that_cannot_be_started_is_an_error_and_no_panic() {
    let mut lab = Lab::new();
    let pin = lab.pin("b1", |change| change.replace("a.c", "number_3;", "ours;"));
    // No machine can map a stack of this size.
    lab.pinset = lab.pinset.env("RUST_MIN_STACK", (1_u64 << 60).to_string());
    lab.run("sim", &[pin], &[])
        .expect(2)
        .says("cannot start the engine's threads")
        .says("ulimit");
}

#[test]
fn a_source_file_too_large_to_parse_is_named_as_not_covered() {
    let lab = Lab::new();
    let filler = "# A comment that only takes room.\n".repeat(130_000);
    let source = format!("TABLE = {{1: 'a', 1: 'b'}}\n{filler}");
    let pin = lab.pin("b1", |change| change.write("gguf-py/large.py", source));
    let report = lab.timeless(&[pin], &["--tags", "b1"]);
    assert_eq!(report["ok"], true);
    let named = "gguf-py/large.py is larger than 4 MiB, so the merge checks did not read it";
    assert!(
        report["not_covered"].to_string().contains(named),
        "{report}"
    );
}
