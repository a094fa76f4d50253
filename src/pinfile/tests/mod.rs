mod any_input;
mod editing;
mod merging;
mod reading;

use proptest::test_runner::{Config as Runs, RngSeed};

use super::*;
use crate::model::{CommitId, FileProblem, Pin, PinSet, PrNumber, assert_problem};

const HOST: &str = "github.com";

fn seeded(cases: u32) -> Runs {
    Runs {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Runs::default()
    }
}

/// A commit that differs for each pull request and each version of it.
fn commit(number: u32, version: u8) -> CommitId {
    let mut id = [0xab; 20];
    (id[0], id[1]) = (number as u8, version);
    CommitId(id)
}

fn url(number: u32, version: u8) -> String {
    let commit = commit(number, version);
    format!("https://github.com/acme/engine/pull/{number}/commits/{commit}")
}

/// `1 2' 3?` is pull request 1, pull request 2 at its next commit, and an optional 3.
fn pins(words: &str) -> Vec<Pin> {
    let pin = |word: &str| {
        let number = word.trim_end_matches(['\'', '?']).parse().unwrap();
        Pin {
            repo: "acme/engine".parse().unwrap(),
            source: crate::model::PinSource::Pull(PrNumber(number)),
            follows: false,
            commit: commit(number, word.matches('\'').count() as u8),
            required: !word.contains('?'),
            line: 0,
            has_namesake: false,
        }
    };
    words.split_whitespace().map(pin).collect()
}

fn words(pins: &[Pin]) -> String {
    let word = |pin: &Pin| {
        let version = "'".repeat(pin.commit.0[1].into());
        let optional = if pin.required { "" } else { "?" };
        format!("{}{version}{optional}", pin.source)
    };
    pins.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn text_of(pins: &[Pin]) -> String {
    let entry = |pin: &Pin| match (url(pin.pull().unwrap().0, pin.commit.0[1]), pin.required) {
        (url, true) => format!("\n    \"{url}\""),
        (url, false) => format!("\n    {{\"url\": \"{url}\", \"required\": false}}"),
    };
    let entries: Vec<_> = pins.iter().map(entry).collect();
    format!(
        "{{\n  \"_doc\": [\n    \"first\",\n    \"second\",\n    \"third\"\n  ],\n  \"prs\": [{}\n  ]\n}}\n",
        entries.join(",")
    )
}

fn file(text: &str) -> PinFile {
    PinFile::parse("pr-set.json", text.as_bytes(), HOST).unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> Result<PinSet, FileProblem> {
    let known = commit(1, 0);
    PinFile::parse("pr-set.json", bytes.as_ref(), HOST)?
        .resolve(|prefix| known.to_string().starts_with(prefix).then_some(known))
}
