//! pinset's main job, with no account and no network: `cargo run --example demo`.
//!
//! It starts the real server against the tests' stand-in GitHub and real git repositories, opens
//! a pull request that breaks the set, and mends it. Then a new tag breaks a pin, one comment accepts
//! pinset's proposal, and its pull request turns green as the tag ages.

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;

use support::server::Server;
use support::{FORK, Fixture, Oid, SET, UPSTREAM, pin_file};

fn main() -> ExitCode {
    // Cargo builds no `pinset` binary for an example, so this program is started as one too.
    if std::env::args_os().len() > 1 {
        return pinset::main();
    }

    let world = Fixture::new();
    world.github.grant("contents", "write");
    let mut settings =
        Server::settings(&world.github).env("PINSET_GITHUB_GIT", world.github.site());
    if cfg!(not(target_os = "linux")) {
        // The sandbox needs Linux, and everything that this server reads is made above.
        settings = settings.env("PINSET_UNCONFINED", "simulations");
    }
    let mut server = Server::start_with(&world.github, settings);
    let Fixture {
        alpha,
        beta,
        clashing,
        ..
    } = &world;
    println!(
        "{FORK} ships a release of {UPSTREAM} plus two pinned pull requests.\n\
         Its nightly builds on b2. Upstream tagged b3 an hour ago."
    );

    step(&format!("A pull request adds {} to {SET}", clashing.name()));
    let pr = world.propose("add-a-pin", &[alpha, beta, clashing]);
    server.settle(&world.github);
    let refused = show_check(&world, pr.head);
    for comment in world.fork.bot_comments(pr.number) {
        println!(
            "\nComment by {}:\n\n{}",
            comment.author,
            comment.body.trim_end()
        );
    }

    step(&format!(
        "Once b3 has aged, {} merges it, and the pull request pins the result",
        clashing.name()
    ));
    world.upstream.pass_hours(6);
    let mended = world
        .contributor
        .on("clashing")
        .merge("b3")
        .write("src/c.c", world.upstream.read("b3", "src/c.c").unwrap())
        .replace("src/c.c", "long c20;", "long c20 = 20;")
        .commit("Merge b3");
    let set = pin_file(&[alpha, beta, &clashing.at(mended)]);
    let head = world.fork.commit("add-a-pin", "Repin", &[(SET, &set)]);
    server.settle(&world.github);
    let repinned = show_check(&world, head);

    assert_eq!([refused, repinned], ["failure", "success"]);

    step("That is merged. Upstream then tags b4, which edits the same line as beta");
    world.fork.merge_pull(pr.number);
    let b4 = world
        .upstream
        .on("master")
        .replace("src/b.c", "int b5;", "long b5;")
        .commit("Widen b5 (#103)");
    world.upstream.release("b4", b4, 0);
    world.schedule_nightly(3 * 60);
    world.propose(
        "add-gamma",
        &[alpha, beta, &clashing.at(mended), &world.gamma],
    );
    server.settle(&world.github);
    let alert = world.fork.issues().pop().unwrap();
    let proposal = alert.body.split("#### ").next().unwrap();
    println!(
        "Issue #{}: {}\n\n{}",
        alert.number,
        alert.title,
        proposal.trim_end()
    );

    step("A maintainer accepts it at once, six hours before b4 has aged");
    let accept = alert
        .body
        .lines()
        .find(|line| line.starts_with("/pinset fix --accept"));
    world
        .fork
        .comment(alert.number, "maintainer", accept.unwrap());
    server.settle(&world.github);
    let repin = world.fork.pulls().pop().unwrap();
    println!("Pull request #{}: {}", repin.number, repin.title);
    let waiting = show_check(&world, repin.head);

    step("b4 ages, and nobody does anything");
    world.upstream.pass_hours(7);
    server.tick(&world.github);
    assert_eq!(
        [waiting, show_check(&world, repin.head)],
        ["action_required", "success"]
    );

    let page = format!("/repos/{FORK}");
    assert_eq!(server.get(&page).0, 200);
    let stays = stdin().is_terminal() || std::env::var_os("PINSET_DEMO_STAYS").is_some();
    step(if stays {
        "Will the next nightly build? The server answers here until you press Enter"
    } else {
        "Will the next nightly build? In a terminal, the server stays up to answer here"
    });
    println!("{}{page}", server.url);
    if stays {
        stdin().lines().next();
    }
    ExitCode::SUCCESS
}

fn step(title: &str) {
    println!("\n==> {title}\n");
}

/// Prints the check run on `head`, and returns its conclusion.
fn show_check(world: &Fixture, head: Oid) -> String {
    let run = world.fork.concluded(head, "pinset");
    let conclusion = run.conclusion.unwrap();
    println!(
        "Check run `{}` on {:.7}: {conclusion}\n  {}",
        run.name, run.head, run.title
    );
    for note in &run.annotations {
        let [path, message] = ["path", "message"].map(|field| note[field].as_str().unwrap());
        println!(
            "  {path}:{}: {}",
            note["start_line"],
            message.replace('\n', "\n    ")
        );
    }
    conclusion
}
