//! `pinset fix` when it is killed, undone or disturbed.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use super::fix::Morning;
use crate::support::{Fixture, Repo, SET, pin_file};

/// Runs `pinset fix`, which is killed as it starts git for the time `nth` with one of the commands
/// that write to the clone. Gives whether it got that far.
fn killed_at(morning: &Morning, nth: usize, flags: &[&str]) -> bool {
    let (bin, path) = (
        morning.pinset.home().join("bin"),
        std::env::var("PATH").unwrap(),
    );
    let script = format!(
        r#"#!/bin/sh
case " $* " in *" worktree "* | *" update-ref "* | *" read-tree --reset "* | *" commit-tree "* | *" push "*)
    echo >> "$HOME/writes"
    if [ $(wc -l < "$HOME/writes") -eq {nth} ]; then kill -KILL $PPID; exit 1; fi
esac
PATH='{path}' exec git "$@"
"#
    );
    std::fs::create_dir_all(&bin).unwrap();
    std::fs::write(morning.pinset.home().join("writes"), "").unwrap();
    std::fs::write(bin.join("git"), script).unwrap();
    std::fs::set_permissions(bin.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let pinset = morning
        .pinset
        .clone()
        .env("PATH", format!("{}:{path}", bin.display()));
    let output = pinset.command().arg("fix").args(flags).output().unwrap();
    output.status.signal().is_some()
}

#[test]
fn killed_at_any_write_it_loses_no_resolution() {
    for nth in 1.. {
        let world = Fixture::refusing_beta("int b5 = 3;");
        let Fixture { fork, beta, .. } = &world;
        let child = world.on_beta("child", "int b20;", "int b20 = 20;");
        world.pin(&[beta, &child]);
        let morning = Morning::of(&world);
        morning.open(&[]).expect(1);
        morning.resolve("int b5 = 5;\n");
        if !killed_at(&morning, nth, &["--continue", "--push"]) {
            assert!(nth > 8, "only {nth} writes were seen");
            break;
        }
        // A merge that the killed command had opened is shown before it is committed.
        for _ in 0..2 {
            morning.fix(&["--continue", "--push"]).expect(0);
        }
        assert!(
            fork.read("child", "src/b.c")
                .unwrap()
                .contains("int b5 = 5;")
        );
        let mended = [beta.at(fork.rev("beta")), child.at(fork.rev("child"))];
        assert_eq!(morning.clone.file(SET), pin_file(&[&mended[0], &mended[1]]));
        assert_eq!(fork.pull(beta.number).target, "pinset/base/b4");
        assert!(!morning.work_tree.exists());
    }
}

#[test]
fn abort_leaves_the_clone_as_it_was() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let child = world.on_beta("child", "int b5 = 2;", "int b5 = 2 + 2;");
    world.pin(&[&world.beta, &child]);
    let morning = Morning::of(&world);
    morning.clone.write("README.md", "An edit of the user's.\n");
    let state = morning.state();
    let abort = || {
        let run = morning.fix(&["--abort"]).expect(0);
        assert_eq!(morning.state(), state);
        assert!(!morning.work_tree.exists());
        run
    };
    let flags = ["--worktree", morning.work_tree.to_str().unwrap()];
    for nth in 1.. {
        let was_killed = killed_at(&morning, nth, &flags);
        abort();
        if !was_killed {
            assert!(nth > 3, "only {nth} writes were seen");
            break;
        }
    }

    morning.open(&[]).expect(1);
    morning.resolve("long b5 = 5;\n");
    let next = "Merging downstream#1 into downstream#2";
    morning.fix(&["--continue"]).expect(0).says(next);
    let commit = morning.clone.rev("pinset/fix/downstream-1");
    abort().says(&commit.to_string());
}

#[test]
fn a_merge_that_was_committed_or_aborted_by_hand_is_understood() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let morning = Morning::of(&world);
    morning.open(&[]).expect(1);
    morning
        .open(&["upstream#1"])
        .expect(2)
        .says("another fix is in progress");
    let tree = Repo::at(&morning.work_tree);

    // Committing the files as they are now would undo all of the tag.
    tree.git(&["merge", "--abort"]);
    morning
        .fix(&["--continue"])
        .expect(1)
        .says("conflict markers");

    morning.resolve("int b5 = 5;\n");
    tree.write("src/new.c", "int added_by_hand;\n");
    morning.fix(&["--continue"]).expect(1).says("a new file");
    tree.git(&["add", "."]);
    tree.git(&["commit", "--quiet", "--message", "Merge"]);
    let by_hand = tree.tree("HEAD");
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(world.fork.tree("beta"), by_hand);
    assert_eq!(world.fork.rev("beta^1"), world.beta.head);
}
