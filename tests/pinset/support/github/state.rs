//! Everything that the stand-in remembers.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::super::repo::{Oid, Repo};
use super::BOT;
use super::actions::WorkflowRun;
use super::faults::Faults;
use super::webhooks::Event;

pub type Permissions = BTreeMap<String, String>;
pub type Time = Timestamp;

pub fn now() -> Time {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
}

#[derive(Default)]
pub struct State {
    pub site: String,
    pub git_root: PathBuf,
    pub stopped: bool,
    last_id: u64,
    /// By lower-case name.
    pub repos: BTreeMap<String, Repository>,
    pub app: Registration,
    pub installations: BTreeMap<u64, Installation>,
    pub tokens: HashMap<String, (Caller, Time)>,
    pub token_lifetime: SignedDuration,
    pub rate_limit: Option<(u64, Time)>,
    pub faults: Faults,
    pub log: Vec<Logged>,
    pub keep_answers: bool,
    /// How far the dates of answers and comments are ahead of this machine's clock.
    pub clock_lead: jiff::SignedDuration,
    pub webhook_url: Option<String>,
    pub outbox: Vec<Event>,
    /// Each attempt, with the status that it got; 0 for none.
    pub deliveries: Vec<(Event, u16, Time)>,
    pub manifest: Option<(String, Value)>,
    pub manifest_code: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Registration {
    #[serde(rename = "default_permissions")]
    pub permissions: Permissions,
    #[serde(rename = "default_events")]
    pub events: Vec<String>,
}

pub struct Installation {
    pub owner: String,
    pub repos: Vec<String>,
    pub permissions: Permissions,
    pub suspended: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Caller {
    Anonymous,
    Person(String),
    App,
    Installation {
        id: u64,
        repos: Vec<String>,
        permissions: Permissions,
    },
}

#[derive(Default)]
pub struct Repository {
    pub id: u64,
    pub name: String,
    pub path: PathBuf,
    pub parent: Option<String>,
    pub default_branch: String,
    pub private: bool,
    pub has_issues: bool,
    pub pulls_are_off: bool,
    pub ip_allow_list: bool,
    /// By file name. A workflow that is not here is not listed.
    pub workflow_states: BTreeMap<String, String>,
    pub roles: BTreeMap<String, String>,
    /// As of the last `State::follow_pushes`.
    pub branches: BTreeMap<String, Oid>,
    pub pushed_at: Time,
    /// Counts as its stars, and as the downloads of each release.
    pub visits: u64,
    /// Whether somebody visits between any two requests.
    pub popular: bool,
    /// Whether a recursive listing of a tree stops after the first level.
    pub truncates_trees: bool,
    pub lag: Option<Lag>,
    pub releases: Vec<Release>,
    pub last_number: u32,
    pub pulls: BTreeMap<u32, Pull>,
    pub issues: BTreeMap<u32, Issue>,
    pub comments: Vec<Comment>,
    pub checks: Vec<CheckRun>,
    pub workflow_runs: Vec<WorkflowRun>,
    /// Rules of the default branch, as GitHub lists them.
    pub rules: Vec<Value>,
    pub classic_checks: Vec<Value>,
}

/// What the API still shows while it lags.
pub struct Lag {
    pub branches: BTreeMap<String, Oid>,
    pub pulls: BTreeMap<u32, Pull>,
}

pub struct Release {
    pub id: u64,
    pub tag: String,
    /// None for a draft.
    pub published: Option<Time>,
}

#[derive(Debug, Clone)]
pub struct Pull {
    pub number: u32,
    pub title: String,
    pub body: String,
    pub author: String,
    pub head: Oid,
    pub branch: String,
    /// None once that fork is deleted.
    pub head_repo: Option<String>,
    pub target: String,
    pub base: Oid,
    pub open: bool,
    pub draft: bool,
    pub merged: Option<(Oid, Time)>,
    pub stack: Option<Stack>,
}

/// A pull request's place in a native stack.
#[derive(Debug, Clone)]
pub struct Stack {
    pub number: u32,
    /// The branch that the bottom pull request targets, and its commit.
    pub target: String,
    pub base: Oid,
    /// From 1, at the bottom.
    pub position: usize,
    pub size: usize,
}

#[derive(Debug, Clone)]
pub struct Issue {
    pub number: u32,
    pub title: String,
    pub body: String,
    pub author: String,
    pub open: bool,
    pub edits: usize,
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    /// The pull request or issue that it is on.
    pub on: u32,
    pub author: String,
    pub body: String,
    pub edits: usize,
    /// The bodies that those edits replaced.
    pub earlier: Vec<String>,
    /// The App's reactions.
    pub reactions: Vec<String>,
    pub created: Time,
    pub updated: Time,
}

#[derive(Debug, Clone, Default)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    pub head: String,
    pub external_id: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub title: String,
    pub summary: String,
    pub text: String,
    pub details_url: Option<String>,
    pub annotations: Vec<Value>,
    pub actions: Vec<Value>,
    /// Each status that it has had.
    pub history: Vec<String>,
    pub started_at: Option<String>,
    pub completed_at: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Logged {
    pub method: String,
    /// With its query, and without `/api/v3`.
    pub path: String,
    pub headers: axum::http::HeaderMap,
    pub body: Value,
    pub caller: Caller,
    /// 0 if it was never answered.
    pub status: u16,
    /// Whether it counted against a primary rate limit.
    pub charged: bool,
    /// Null without `GitHub::keep_answers`.
    pub answer: Value,
}

impl Logged {
    /// A pattern is a part of the path, after an optional method: `PATCH /check-runs/`, `/releases`.
    /// A final `$` ties it to the end of the path, before any query. A third word must be in the
    /// request's body: `PATCH /check-runs/ conclusion`.
    pub fn is(&self, pattern: &str) -> bool {
        let (method, part) = pattern.split_once(' ').unwrap_or((&self.method, pattern));
        let (part, word) = part.split_once(' ').unwrap_or((part, ""));
        method == self.method
            && (word.is_empty() || self.body.to_string().contains(word))
            && match part.strip_suffix('$') {
                Some(end) => self.path.split('?').next().unwrap().ends_with(end),
                None => self.path.contains(part),
            }
    }

    pub fn accepts_gzip(&self) -> bool {
        let accepted = self.headers.get("accept-encoding");
        accepted.is_some_and(|codings| codings.to_str().unwrap().contains("gzip"))
    }

    /// Whether it asked to change something that people see.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.path.starts_with("/repos/")
    }
}

impl State {
    pub fn new(site: String, git_root: PathBuf) -> Self {
        // The App starts with what its manifest asks for, so every test shows that to be enough.
        let manifest = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/app-manifest.yml"));
        Self {
            site,
            git_root,
            app: serde_yaml_ng::from_str(manifest).unwrap(),
            token_lifetime: SignedDuration::from_hours(1),
            // GitHub's ids no longer fit in 32 bits.
            last_id: 5_000_000_000,
            ..Self::default()
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn repo(&self, name: &str) -> &Repository {
        &self.repos[&name.to_lowercase()]
    }

    pub fn repo_mut(&mut self, name: &str) -> &mut Repository {
        self.repos.get_mut(&name.to_lowercase()).unwrap()
    }

    pub fn installation_on(&self, repo: &str) -> Option<u64> {
        let covers = |installation: &Installation| {
            installation
                .repos
                .iter()
                .any(|name| name.eq_ignore_ascii_case(repo))
        };
        self.installations
            .iter()
            .find(|(_, i)| covers(i))
            .map(|(id, _)| *id)
    }

    pub fn ask_for(&mut self, permission: &str, level: &str) {
        match level {
            "none" => self.app.permissions.remove(permission),
            _ => self.app.permissions.insert(permission.into(), level.into()),
        };
    }

    pub fn add_comment(&mut self, repo: &str, on: u32, author: &str, body: &str) -> Comment {
        let comment = Comment {
            id: self.next_id(),
            on,
            author: author.into(),
            body: body.into(),
            edits: 0,
            earlier: Vec::new(),
            reactions: Vec::new(),
            created: now() + self.clock_lead,
            updated: now() + self.clock_lead,
        };
        self.repo_mut(repo).comments.push(comment.clone());
        self.announce_comment(repo, &comment, "created");
        comment
    }

    pub fn delete_comment(&mut self, repo: &str, id: u64) {
        let comments = &mut self.repo_mut(repo).comments;
        if let Some(index) = comments.iter().position(|comment| comment.id == id) {
            let deleted = comments.remove(index);
            self.announce_comment(repo, &deleted, "deleted");
        }
    }

    pub fn add_issue(&mut self, repo: &str, author: &str, title: &str, body: &str) -> Issue {
        let repo = self.repo_mut(repo);
        repo.last_number += 1;
        let issue = Issue {
            number: repo.last_number,
            title: title.into(),
            body: body.into(),
            author: author.into(),
            open: true,
            edits: 0,
        };
        repo.issues.insert(issue.number, issue.clone());
        issue
    }
}

impl Repository {
    pub fn owner(&self) -> &str {
        self.name.split('/').next().unwrap()
    }

    /// GitHub counts whole seconds. Tests push faster than that, so each push gets its own.
    pub fn note_push(&mut self) {
        self.pushed_at = now().max(self.pushed_at + SignedDuration::from_secs(1));
    }

    pub fn shown_branches(&self) -> &BTreeMap<String, Oid> {
        self.lag
            .as_ref()
            .map_or(&self.branches, |lag| &lag.branches)
    }

    pub fn shown_commit(&self, rev: &str) -> Option<Oid> {
        match self.shown_branches().get(rev) {
            Some(head) => Some(*head),
            None if self.branches.contains_key(rev) => None,
            None => self.git().find(rev),
        }
    }

    pub fn shown_pulls(&self) -> &BTreeMap<u32, Pull> {
        self.lag.as_ref().map_or(&self.pulls, |lag| &lag.pulls)
    }

    /// Its git repository, without the hook that would lock the state again.
    pub fn git(&self) -> Repo {
        Repo::at(&self.path)
    }
}

impl Caller {
    pub fn login(&self) -> &str {
        match self {
            Self::Person(login) => login,
            _ => BOT,
        }
    }
}
