//! The plan, the reasons for a change, and statements that must be true, through the command line.

mod alerts;
mod claims;
mod following;
mod plans;
mod reach;
mod reasons;

use serde_json::Value;

use crate::engine::lab::Lab;
use crate::support::repo::Change;
use crate::support::{FORK, Fixture, Oid, Pr, Run, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";

/// Runs a command on the fork, with no clone.
fn online(world: &Fixture, args: &[&str]) -> Run {
    world
        .github
        .pinset()
        .run(&[args, &["--repo", FORK]].concat())
}

fn set_on_master(world: &Fixture, pins: &[&Pr]) {
    world
        .fork
        .commit("master", "Change the set", &[(SET, &pin_file(pins))]);
}

/// Like `Lab::release`, for a tag that has not aged.
fn young(lab: &Lab, tag: &str, subject: &str, edit: impl FnOnce(Change) -> Change) -> Oid {
    let minutes_in = 60 * tag[1..].parse::<i64>().unwrap();
    let time = jiff::Timestamp::now().as_second() - 3600 + minutes_in;
    lab.release(tag, subject, |change| edit(change).at(time))
}

/// Each step as `DUE PIN ACTION`, followed by what it merges.
fn steps(report: &Value) -> Vec<String> {
    let brief = |step: &Value| {
        let due = step.get("wait_for").unwrap_or(&step["due"]);
        let merged = step["pins"].as_array().into_iter().flatten();
        let words = [due, &step["pin"], &step["action"]]
            .into_iter()
            .chain(merged);
        let words: Vec<_> = words
            .chain([&step["tag"]])
            .filter_map(Value::as_str)
            .collect();
        words.join(" ")
    };
    report["plan"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect()
}

/// Markdown without its links' addresses and backticks.
fn plain(markdown: &str) -> String {
    let link = regex::Regex::new(r"\[([^\]]*)\]\([^)]*\)").unwrap();
    link.replace_all(markdown, "$1").replace('`', "")
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

fn short(commit: Oid) -> String {
    format!("{:.7}", commit.to_string())
}
