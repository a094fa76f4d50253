//! Format 1 is the database of commit 0cc4544.

use super::{Stage, restore, start};
use crate::server::World;
use crate::support::server::Postgres;
use crate::support::{Fixture, Pr, SET, pin_file};

const CONFIG: &str = "[mirror]\nenabled = true
[[gate]]\nname = 'cpu'\n[[gate.step]]\nname = 'list'\nrun = 'ls src'
[[gate]]\nname = 'large'\nneeds = ['big']\n[[gate.step]]\nname = 'count'\nrun = 'ls src | wc -l'\n";

struct Pulls {
    /// Drops the pin that breaks the default branch.
    repair: Pr,
    unreadable: Pr,
    notes: Pr,
    /// Its check was running when the server died.
    interrupted: Pr,
    /// Its check was queued after that.
    waiting: Pr,
}

fn story(world: &Fixture, released: &mut dyn FnMut(Stage, Vec<u64>)) -> Pulls {
    let Fixture {
        fork,
        alpha,
        beta,
        gamma,
        clashing,
        ..
    } = world;
    world.github.grant("contents", "write");
    let set = pin_file(&[alpha, beta, clashing]);
    let files = [(SET, set.as_str()), (".github/pinset.toml", CONFIG)];
    fork.commit("master", "Configure", &files);
    let open = |branch, path, content| {
        fork.commit(branch, "Change a file", &[(path, content)]);
        fork.open_pull(branch, "master")
    };
    let repair = world.propose("repair", &[alpha, beta, gamma]);
    let unreadable = open("unreadable", SET, "{\"prs\": [");
    let notes = open("notes", "NOTES.md", "Notes\n");
    released(Stage::Works, vec![world.installation, fork.id()]);

    let say = |pr: &Pr, commands: &[&str]| {
        let comment =
            |command| fork.comment(pr.number, "maintainer", &format!("/pinset {command}"));
        commands.iter().map(comment).collect()
    };
    released(Stage::Works, say(&repair, &["verify", "repin"]));

    let interrupted = world.propose("interrupted", &[alpha, gamma]);
    released(Stage::Dies, say(&notes, &["audit", "repin"]));

    let waiting = world.propose("waiting", &[beta, gamma]);
    fork.commit("side", "Add news", &[("NEWS", "News\n")]);
    fork.rerun_suite(unreadable.head);
    released(Stage::OnlyStoresWebhooks, say(&notes, &["help"]));
    Pulls {
        repair,
        unreadable,
        notes,
        interrupted,
        waiting,
    }
}

fn carry_on(name: &str, create: fn() -> Option<Postgres>) -> (World, Pulls, Option<Postgres>) {
    let (fixture, pinset, pulls, postgres) = restore(name, story, create);
    let old_checks = fixture.fork.checks();
    assert!(old_checks.iter().any(|run| run.conclusion.is_none()));
    let world = start(fixture, pinset);
    for (pr, verdict) in [
        (&pulls.repair, "success"),
        (&pulls.unreadable, "failure"),
        (&pulls.interrupted, "success"),
        (&pulls.waiting, "success"),
    ] {
        assert_eq!(world.verdict(pr.head), verdict, "#{}", pr.number);
        assert!(world.evidence(pr).body.contains(&pr.head.to_string()[..7]));
    }
    assert_eq!(world.verdict(pulls.notes.head), "success");
    world.assert_nothing_left_running();
    // No command is lost, and none is obeyed twice.
    assert_eq!(world.replies(&pulls.notes).len(), 3);
    assert_eq!(world.replies(&pulls.repair).len(), 1);
    let alerts = world.fork.issues();
    assert!(alerts.len() == 1 && alerts[0].open, "{alerts:#?}");
    // No old fault is told again.
    for comment in world.fork.bot_comments(alerts[0].number) {
        let mut news = comment.body.lines().filter(|line| line.starts_with("- "));
        assert!(
            news.all(|line| line.starts_with("- A proposal for")),
            "{}",
            comment.body
        );
    }

    let pages: Vec<_> = old_checks.iter().flat_map(|run| &run.details_url).collect();
    assert!(pages.len() >= 3);
    for page in pages {
        assert_eq!(world.server.get(page).0, 200, "{page}");
    }
    assert!(world.evidence(&pulls.repair).body.contains("cpu"));
    let built = world
        .fork
        .check(pulls.repair.head, "pinset verify")
        .unwrap();
    assert!(
        built.summary.contains("| b2 (aged) | cpu | ok |"),
        "{}",
        built.summary
    );
    (world, pulls, postgres)
}

#[test]
fn format_1_carries_on_with_sqlite() {
    carry_on("format-1/sqlite", || None);
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn format_1_carries_on_with_postgres_and_its_queued_build_runs() {
    let (world, pulls, _database) = carry_on("format-1/postgres", || Some(Postgres::create()));
    let worker = world.server.twin(&["worker", "--have", "big"]);
    worker.wait_until_idle();
    let built = world
        .fork
        .check(pulls.repair.head, "pinset verify")
        .unwrap();
    assert_eq!(built.conclusion.unwrap(), "success", "{}", built.summary);
    drop((worker, world));
}
