//! Nothing that does not compile is committed, pushed, offered or forecast to build.

use super::assert_says;
use crate::pages::{start, status};
use crate::support::{FORK, Fixture, Pr, SET};
use crate::verify::compiling::compile_gate;

const VERIFY: &str = "pinset verify";
const DATABASE: &str = r#"mkdir build; cd src
for file in *.c; do printf ',{"directory":"%s","file":"%s","command":"cc -c %s"}' "$PWD" $file $file; done |
  sed 's/^,/[/; s/$/]/' >../build/compile_commands.json"#;

pub fn world() -> Fixture {
    let world = Fixture::new();
    world.configure(&compile_gate("", DATABASE));
    world
}

/// A pin of the fork's that adds a line after `int b15;`, which uses `b10`.
fn using_b10(world: &Fixture) -> Pr {
    let change = world.fork.branch_off("uses", world.upstream.rev("b1"));
    change
        .replace("src/b.c", "int b1;\n", "int b1;\n#include \"late.h\"\n")
        .write("src/late.h", "")
        .replace(
            "src/b.c",
            "int b15;\n",
            "int b15;\nint uses(void) { return b10; }\n",
        )
        .commit("Use b10");
    world.fork.open_pull("uses", "master")
}

/// `b4` conflicts with that pin in a way that needs no person, and `b5` in a way that does. `b4`
/// also renames what the pin uses, and is the aged tag.
fn break_it(world: &Fixture) -> String {
    let renaming = world
        .upstream
        .on("master")
        .replace("src/b.c", "int b10;", "int ten;");
    let renaming = renaming.commit("Rename b10 (#110)");
    world.publish_the_breaking_pair();
    world.let_b4_age();
    renaming.to_string()[..7].into()
}

#[test]
#[ignore = "needs bubblewrap"]
fn repin_pushes_no_merge_that_does_not_compile() {
    let world = world();
    world.pin(&[&using_b10(&world)]);
    let renaming = break_it(&world);
    let before = world.refs();
    let run = world
        .github
        .pinset()
        .run(&["repin", "--repo", FORK, "--push"])
        .expect(1);
    assert_says(&run.stdout, &["does not compile", "src/b.c:17", &renaming]);
    assert_eq!(world.refs(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn fix_commits_only_once_the_pin_compiles_whatever_other_pins_do() {
    let world = world();
    let pin = using_b10(&world);
    let other = world.fork.branch_off("other", world.upstream.rev("b1"));
    other
        .write("src/other.c", "int other = missing;\n")
        .commit("Add another");
    world.pin(&[&pin, &world.fork.open_pull("other", "master")]);
    // Upstream removes it, so that there is no example for a repair to follow.
    let removal = format!("{:.7}", world.publish("b4", "int b10;", "/* none */"));
    world.upstream.pass_hours(24);
    let clone = world.fork.clone_out();
    let (pinset, dir) = (
        world.github.pinset().in_dir(clone.path()),
        tempfile::tempdir().unwrap(),
    );
    let (work_tree, name) = (dir.path().join("mending"), format!("#{}", pin.number));
    let fix =
        |words: &[&str]| pinset.run(&[&["fix", "--repo", FORK, "-C", clone.dir()], words].concat());
    let before = clone.file(SET);

    let opened = fix(&[
        &name,
        "--onto",
        "b4",
        "--worktree",
        work_tree.to_str().unwrap(),
    ])
    .expect(1);
    let refused = fix(&["--continue"]).expect(1);
    for run in [&opened, &refused] {
        assert_says(&run.stdout, &["src/b.c:17", &removal]);
        assert!(!run.stdout.contains("src/other.c"), "{}", run.stdout);
    }
    assert_eq!(clone.file(SET), before);

    let file = work_tree.join("src/b.c");
    let mended = std::fs::read_to_string(&file)
        .unwrap()
        .replace("return b10", "return 10");
    std::fs::write(&file, mended.clone() + "int own = typo;\n").unwrap();
    let mistyped = fix(&[]).expect(1).says("typo").says("not traced");
    assert!(!mistyped.stdout.contains("since upstream's"));
    std::fs::write(&file, mended).unwrap();
    fix(&[]);
    let done = fix(&["--continue"]);
    assert_says(&done.stdout, &["Committed", "compiled"]);
    assert_ne!(clone.file(SET), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_watch_compiles_each_tag_and_an_error_fails_the_forecast_and_opens_the_alert() {
    let world = world();
    world.pin(&[&using_b10(&world)]);
    let mut server = start(&world);
    server.settle(&world.github);
    let sound = status(&server);
    assert_eq!(
        (&sound["state"], &sound["lists"][0]["compiled"]),
        (&"builds".into(), &1.into())
    );
    assert!(world.fork.issues().is_empty());

    let renaming = world.publish("b4", "int b10;", "int ten;").to_string();
    server.tick(&world.github);
    let alert = &world.fork.issues()[0];
    assert_says(
        &alert.body,
        &["src/b.c:17", &renaming[..7], "pinset export"],
    );
    let ahead = status(&server);
    assert_eq!(
        [&ahead["state"], &ahead["lists"][0]["ahead"]["tag"]],
        ["builds", "b4"]
    );

    world.upstream.pass_hours(7);
    server.tick(&world.github);
    let broken = status(&server);
    assert_eq!(broken["state"], "fails");
    assert_says(broken["headline"].as_str().unwrap(), &["does not compile"]);
    assert_says(&broken["lists"][0]["plan"].to_string(), &["compile"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_writers_pull_request_is_compiled_by_itself_and_a_strangers_only_on_command() {
    let world = world();
    let broken = world.fork.branch_off("broken", world.upstream.rev("b1"));
    broken
        .write("src/broken.c", "int broken = missing;\n")
        .commit("Add it");
    let broken = world.fork.open_pull("broken", "master");
    let server = start(&world);
    let good = world.propose("good", &[&world.alpha, &world.beta, &world.gamma]);
    let bad = world.propose("bad", &[&world.alpha, &world.beta, &broken]);
    server.settle(&world.github);
    let conclusion = |pr: &Pr, name| world.fork.concluded(pr.head, name).conclusion.unwrap();
    assert_eq!(conclusion(&good, VERIFY), "success");
    assert_eq!(
        [conclusion(&bad, "pinset"), conclusion(&bad, VERIFY)],
        ["success", "failure"]
    );
    assert_says(
        &world.fork.bot_comments(bad.number)[0].body,
        &["src/broken.c:1"],
    );

    world.contributor.copy_objects_from(&world.fork);
    let set = crate::support::pin_file(&[&world.alpha, &broken]);
    let change = world
        .contributor
        .branch_off("theirs", world.fork.rev("master"));
    change.write(SET, set).commit("Change the set");
    let theirs = world
        .fork
        .open_pull_from(&world.contributor, "theirs", "master");
    server.settle(&world.github);
    assert_eq!(conclusion(&theirs, VERIFY), "action_required");
    world
        .fork
        .comment_in(60, theirs.number, "maintainer", "/pinset verify");
    server.settle(&world.github);
    assert_eq!(conclusion(&theirs, VERIFY), "failure");
}
