//! The repository's page, the score, and the run page's way to the present.

mod agreement;
mod browser;
mod privacy;
mod run;
mod score;
mod status;

use serde_json::Value;

use crate::support::server::Server;
use crate::support::{Fixture, Oid, Pr, SET, pin_file};

const PAGE: &str = "/repos/downstream/engine";

#[track_caller]
fn fetch(server: &Server, link: &str) -> String {
    let (status, body) = server.get(link);
    assert_eq!(status, 200, "{link}: {body}");
    body
}

/// What a reader sees of a page.
#[track_caller]
fn read(server: &Server, link: &str) -> String {
    let markup = regex::Regex::new("(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>").unwrap();
    markup.replace_all(&fetch(server, link), "").into()
}

#[track_caller]
fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in\n{text}");
    }
}

#[track_caller]
pub fn status(server: &Server) -> Value {
    serde_json::from_str(&fetch(server, &format!("{PAGE}/status.json"))).unwrap()
}

/// The link from a commit's check.
fn run_page(world: &Fixture, head: Oid) -> String {
    world.fork.concluded(head, "pinset").details_url.unwrap()
}

fn set_on_master(world: &Fixture, pins: &[&Pr]) -> Oid {
    world
        .fork
        .commit("master", "Change the set", &[(SET, &pin_file(pins))])
}

pub fn start(world: &Fixture) -> Server {
    let server = Server::start(&world.github);
    server.settle(&world.github);
    server
}
