//! pinset's main job, with no account and no network: `cargo run --example demo`.
//!
//! It starts the real server against the tests' stand-in GitHub and real git repositories, opens
//! a pull request that breaks the set, and then mends it.

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::process::ExitCode;

use support::server::Server;
use support::{FORK, Fixture, Oid, SET, UPSTREAM, pin_file};

fn main() -> ExitCode {
    // Cargo builds no `pinset` binary for an example, so this program is started as one too.
    if std::env::args_os().len() > 1 {
        return pinset::main();
    }

    let world = Fixture::new();
    let mut settings = Server::settings(&world.github);
    if cfg!(not(target_os = "linux")) {
        // The sandbox needs Linux, and everything that this server reads is made above.
        settings = settings.env("PINSET_UNCONFINED", "simulations");
    }
    let server = Server::start_with(&world.github, settings);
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
    let mended = (world.contributor.on("clashing").merge("b3"))
        .write("src/c.c", world.upstream.read("b3", "src/c.c").unwrap())
        .replace("src/c.c", "long c20;", "long c20 = 20;")
        .commit("Merge b3");
    let set = pin_file(&[alpha, beta, &clashing.at(mended)]);
    let head = world.fork.commit("add-a-pin", "Repin", &[(SET, &set)]);
    server.settle(&world.github);
    let repinned = show_check(&world, head);

    assert_eq!([refused, repinned], ["failure", "success"]);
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
