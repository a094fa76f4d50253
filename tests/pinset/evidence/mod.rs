//! Verdicts, comments and run pages, as the real server publishes them to the stand-in GitHub.

mod comments;
mod pages;
mod verdicts;

use crate::support::github::CheckRun;
use crate::support::server::Server;
use crate::support::{Fixture, Pr, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";

/// Starts a server, which finds the open pull request, and waits for its verdict.
fn checked(world: &Fixture, pr: &Pr) -> (Server, CheckRun) {
    let server = Server::start(&world.github);
    server.settle(&world.github);
    let check = world.fork.concluded(pr.head, "pinset");
    (server, check)
}

/// The pull request's one evidence comment.
fn comment(world: &Fixture, pr: &Pr) -> String {
    let comments = world.fork.bot_comments(pr.number);
    assert_eq!(comments.len(), 1);
    comments[0].body.clone()
}

fn set_on_master(world: &Fixture, pins: &[&Pr]) {
    world
        .fork
        .commit("master", "Change the set", &[(SET, &pin_file(pins))]);
}

/// Opens a pull request in the fork that stands on `base` and replaces one text in a file.
fn pin_editing(world: &Fixture, branch: &str, base: &str, [path, old, new]: [&str; 3]) -> Pr {
    let start = world.upstream.rev(base);
    let change = world.fork.branch_off(branch, start);
    change
        .replace(path, old, new)
        .commit(&format!("Add {branch}"));
    world.fork.open_pull(branch, "master")
}
