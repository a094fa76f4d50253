//! `pinset serve` and `pinset worker`, driven over HTTP against the stand-in GitHub.

mod commands;
mod faults;
mod heads;
mod isolation;
mod lagging;
mod late_writes;
mod mirrors;
mod operating;
mod polling;
mod recovery;
mod staleness;
mod structure;
mod trouble;
mod trust;
mod upgrade;
mod webhooks;

use std::ops::Deref;

use crate::support::github::{CheckRun, Comment, Hold};
use crate::support::server::{EVIDENCE, Server};
use crate::support::{Fixture, Oid, Pinset, Pr, SET, pin_file};

/// The fixture, with a server that has done its start-up work.
struct World {
    server: Server,
    fixture: Fixture,
}

impl Deref for World {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.fixture
    }
}

impl World {
    fn new() -> Self {
        Self::with(|pinset| pinset)
    }

    fn with(settings: impl FnOnce(Pinset) -> Pinset) -> Self {
        let fixture = Fixture::new();
        let pinset = settings(Server::settings(&fixture.github));
        let server = Server::start_with(&fixture.github, pinset);
        fixture.github.take_requests();
        Self { server, fixture }
    }

    #[track_caller]
    fn settle(&self) {
        self.server.settle(&self.github);
    }

    #[track_caller]
    fn tick(&mut self) {
        self.server.tick(&self.fixture.github);
    }

    fn crash_and_restart(&mut self) {
        self.server.restart();
        self.github.set_webhook(&self.server.webhook());
    }

    fn passing(&self, branch: &str) -> Pr {
        self.propose(branch, &[&self.alpha, &self.beta, &self.gamma])
    }

    /// Its third pin, on line 5, is refused on `b3`.
    fn failing(&self, branch: &str) -> Pr {
        self.propose(branch, &[&self.alpha, &self.beta, &self.clashing])
    }

    fn unrelated(&self, branch: &str) -> Pr {
        self.fork
            .commit(branch, "Add notes", &[("NOTES.md", branch)]);
        self.fork.open_pull(branch, "master")
    }

    fn push_set(&self, branch: &str, pins: &[&Pr]) -> Oid {
        self.fork
            .commit(branch, "Change the set again", &[(SET, &pin_file(pins))])
    }

    /// The required check as it stands now.
    #[track_caller]
    fn check(&self, head: Oid) -> CheckRun {
        self.fork.check(head, "pinset").expect("there is no check")
    }

    /// Its conclusion, or its status while it has none.
    #[track_caller]
    fn verdict(&self, head: Oid) -> String {
        let run = self.check(head);
        run.conclusion.unwrap_or(run.status)
    }

    fn runs_on(&self, head: Oid) -> usize {
        let runs = self.fork.checks().into_iter();
        let head = head.to_string();
        runs.filter(|run| run.head == head && run.name == "pinset")
            .count()
    }

    /// The one evidence comment.
    #[track_caller]
    fn evidence(&self, pr: &Pr) -> Comment {
        let mut comments = self.fork.bot_comments(pr.number);
        comments.retain(|comment| comment.body.starts_with(EVIDENCE));
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments.remove(0)
    }

    fn replies(&self, pr: &Pr) -> Vec<String> {
        let comments = self.fork.bot_comments(pr.number).into_iter();
        let bodies = comments.map(|comment| comment.body);
        bodies.filter(|body| !body.starts_with(EVIDENCE)).collect()
    }

    /// Delivers the events, and stalls the one job that they start after its simulation: where
    /// it reads upstream's releases for the second time, with its result not yet published.
    fn stall_before_publishing(&self) -> Hold {
        let first = self.github.hold("GET /releases");
        self.github.deliver();
        first.wait_until_reached();
        let second = self.github.hold("GET /releases");
        drop(first);
        second.wait_until_reached();
        second
    }

    #[track_caller]
    fn assert_nothing_left_running(&self) {
        let mut runs = self.fork.checks();
        runs.retain(|run| run.conclusion.is_none());
        assert!(runs.is_empty(), "{runs:#?}");
    }
}

/// Not counting the one edit that adds a proposal, which may be ready before the comment or after it.
fn edits(comment: &Comment) -> usize {
    let bodies = comment.earlier.iter().chain([&comment.body]);
    let proposes = Vec::from_iter(bodies.map(|body| body.contains("Proposed fixes")));
    comment.edits - usize::from(proposes.windows(2).any(|pair| pair == [false, true]))
}
