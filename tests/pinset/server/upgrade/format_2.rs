//! Format 2 is that of commit d106d2c: its database, which held the acceptances, and an open
//! `pinset fix`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use base64::prelude::*;

use super::{Stage, fixture_file, restore, start};
use crate::server::recovery::files;
use crate::support::server::Postgres;
use crate::support::{FORK, Fixture, Pinset, Pr, Repo, Run, SET, pin_file};

/// The aged `b4` refuses `beta`, and gives the pin that is stacked on it.
fn refuse_a_stack(world: &Fixture, childs_line: [&str; 2]) -> Pr {
    let Fixture {
        fork,
        upstream,
        beta,
        ..
    } = world;
    let widened = upstream
        .on("master")
        .replace("src/b.c", "int b5;", "long b5;")
        .commit("Widen b5");
    upstream.release("b4", widened, 0);
    upstream.pass_hours(24);
    let child = world.on_beta("child", childs_line[0], childs_line[1]);
    fork.commit(
        "master",
        "Pin a stack",
        &[(SET, &pin_file(&[beta, &child]))],
    );
    child
}

fn accept_command(world: &Fixture) -> (u32, String) {
    let alert = world.fork.issues().remove(0);
    let command = alert
        .body
        .lines()
        .find(|line| line.starts_with("/pinset fix --accept"));
    (alert.number, command.unwrap().into())
}

/// The parent's mend is accepted, and the child's is offered. Gives the child.
fn story(world: &Fixture, released: &mut dyn FnMut(Stage, Vec<u64>)) -> Pr {
    world.github.grant("contents", "write");
    let child = refuse_a_stack(world, ["int b20;", "int b20 = 20;"]);
    released(Stage::Works, vec![world.installation, world.fork.id()]);
    let (alert, accept) = accept_command(world);
    released(
        Stage::Works,
        vec![world.fork.comment(alert, "maintainer", &accept)],
    );
    child
}

fn carry_on(name: &str, create: fn() -> Option<Postgres>) {
    let (fixture, pinset, child, _database) = restore(name, story, create);
    let (alert, accept) = accept_command(&fixture);
    let world = start(fixture, pinset);
    let fork = &world.fork;

    // The command knows of the acceptance too, now that the fork holds it.
    let repin = world.github.pinset().run(&["repin", "--repo", FORK]);
    repin.expect(0).says("accepted by").says("maintainer");

    fork.comment(alert, "maintainer", &accept);
    world.server.settle(&world.github);
    assert!(accept.ends_with(&fork.rev("child").to_string()));
    let mended = [world.beta.at(fork.rev("beta")), child.at(fork.rev("child"))];
    assert_eq!(
        fork.read("pinset/repin", SET),
        Some(pin_file(&[&mended[0], &mended[1]]))
    );
    let rolling: Vec<_> = fork
        .pulls()
        .into_iter()
        .filter(|pull| pull.branch == "pinset/repin")
        .collect();
    assert!(rolling.len() == 1 && rolling[0].open);
    assert!(
        rolling[0].title.starts_with("Repin #1") && rolling[0].title.ends_with("and 1 more change")
    );
    assert_eq!(rolling[0].body.matches("never merges it").count(), 1);
}

#[test]
fn format_2_carries_on_with_sqlite() {
    carry_on("format-2/sqlite", || None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn format_2_carries_on_with_postgres() {
    carry_on("format-2/postgres", || Some(Postgres::create()));
}

/// The files of the clone and its work tree, in base64, with these names for two paths.
fn places(world: &Fixture, pinset: &Pinset) -> [(&'static str, String); 2] {
    [
        ("{home}", pinset.home().display().to_string()),
        ("{fork}", world.fork.dir().into()),
    ]
}

/// The parent's merge is committed and not pushed. The child's is open, and resolved by hand.
fn record_an_open_fix(binary: &str, world: &Fixture, pinset: &Pinset) {
    let home = pinset.home();
    world.fork.git(&[
        "clone",
        "--quiet",
        "--template=",
        world.fork.dir(),
        home.join("work/clone").to_str().unwrap(),
    ]);
    for flags in [&[][..], &["--continue"]] {
        let (like, mut fix) = (pinset.command(), Command::new(binary));
        fix.env_clear().envs(
            like.get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let output = fix
            .current_dir(home.join("work/clone"))
            .arg("fix")
            .args(flags)
            .output();
        Run::from_output(output.unwrap()).expect(0);
    }
    let file = home.join("work/clone-fix/src/b.c");
    let conflict = regex::Regex::new("(?s)<<<<<<< .*>>>>>>> [^\n]*\n").unwrap();
    let text = fs::read_to_string(&file).unwrap();
    fs::write(
        file,
        &*conflict.replace(&text, "long b5 = 2;\ndouble by_hand;\n"),
    )
    .unwrap();
    let mut recorded = BTreeMap::new();
    // A reflog names the machine.
    let is_a_reflog = |path: &std::path::PathBuf| path.iter().any(|part| part == "logs");
    for path in files(&home.join("work"))
        .into_iter()
        .filter(|path| !is_a_reflog(path))
    {
        let mut bytes = fs::read(&path).unwrap();
        if let Ok(text) = String::from_utf8(bytes.clone()) {
            bytes = places(world, pinset)
                .iter()
                .fold(text, |text, (name, place)| text.replace(place, name))
                .into();
        }
        recorded.insert(
            path.strip_prefix(home).unwrap().to_owned(),
            BASE64_STANDARD.encode(bytes),
        );
    }
    fs::write(
        fixture_file("format-2/fix.json"),
        serde_json::to_string_pretty(&recorded).unwrap() + "\n",
    )
    .unwrap();
}

#[test]
fn a_fix_that_format_2_left_open_is_finished_and_pushed() {
    let world = Fixture::new();
    let child = refuse_a_stack(&world, ["int b5 = 2;", "double b5 = 2;"]);
    if let Ok(binary) = std::env::var("PINSET_RECORD_WITH") {
        record_an_open_fix(&binary, &world, &world.github.pinset());
    }
    let pinset = world.github.pinset();
    let recorded = fs::read(fixture_file("format-2/fix.json")).unwrap();
    for (name, content) in serde_json::from_slice::<BTreeMap<String, String>>(&recorded).unwrap() {
        let (path, mut bytes) = (
            pinset.home().join(name),
            BASE64_STANDARD.decode(content).unwrap(),
        );
        if let Ok(text) = String::from_utf8(bytes.clone()) {
            bytes = places(&world, &pinset)
                .iter()
                .fold(text, |text, (name, place)| text.replace(name, place))
                .into();
        }
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    let clone = Repo::at(&pinset.home().join("work/clone"));
    let parent = clone.rev("pinset/fix/downstream-1");
    let finished = pinset
        .clone()
        .in_dir(clone.path())
        .run(&["fix", "--continue", "--push"]);
    finished.expect(0).says("The set merges on b4");
    let fork = &world.fork;
    assert_eq!([fork.rev("beta"), fork.rev("child^2")], [parent; 2]);
    assert!(fork.read("child", "src/b.c").unwrap().contains("by_hand"));
    assert!(clone.file(SET).contains(&child.at(fork.rev("child")).url()));
}
