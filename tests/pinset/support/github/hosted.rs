//! A repository on the stand-in: what people do to it, and what they then see.

use std::fmt::Display;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::json;

use super::super::repo::{Oid, Repo};
use super::super::wait_for;
use super::state::{CheckRun, Comment, Installation, Issue, Release, Repository, now};
use super::{BOT, GitHub, Shared};

/// It is a `Repo` too: a commit to a branch is a push, and moves that branch's pull requests.
#[derive(Clone)]
pub struct Hosted {
    pub name: String,
    repo: Repo,
    pub(super) shared: Shared,
}

impl Deref for Hosted {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl GitHub {
    /// Makes a public repository, on which `maintainer` has write access.
    pub fn repo(&self, name: &str) -> Hosted {
        Hosted::create(&self.shared, name)
    }
}

impl Hosted {
    fn create(shared: &Shared, name: &str) -> Self {
        let mut state = shared.lock();
        let path = state.git_root.join(format!("{name}.git"));
        let mut repo = Repo::init(&path, true);
        let settings = "[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n\
            [receive]\nhideRefs = refs/pull\nautogc = false\n[http]\nreceivepack = true\n";
        repo.write("config", repo.file("config") + settings);
        let (notified, pushed) = (shared.clone(), name.to_owned());
        repo.on_change = Some(Arc::new(move || notified.lock().follow_pushes(&pushed)));
        let repository = Repository {
            id: state.next_id(),
            name: name.into(),
            path,
            default_branch: "master".into(),
            has_issues: true,
            pushed_at: now(),
            roles: [("maintainer".into(), "write".into())].into(),
            ..Repository::default()
        };
        state.repos.insert(name.to_lowercase(), repository);
        let hosted = Self {
            name: name.into(),
            repo,
            shared: shared.clone(),
        };
        // A push by real git is noticed at the next request.
        hosted.hook("post-receive", ": > pushed");
        hosted
    }

    /// Forks the default branch. A commit of the parent can be named in the fork at any time.
    pub fn fork(&self, name: &str) -> Self {
        let mut fork = Self::create(&self.shared, name);
        let branch = self.with(|repo| repo.default_branch.clone());
        fork.repo.parent = Some(self.path().into());
        fork.with(|repo| repo.parent = Some(self.name.clone()));
        fork.branch(&branch, self.rev(&branch));
        fork.set_default_branch(&branch);
        fork
    }

    /// Installs the App, joining the owner's installation if there is one, and returns its id.
    pub fn install(&self) -> u64 {
        let mut state = self.shared.lock();
        let owner = state.repo(&self.name).owner().to_owned();
        if let Some((&id, joined)) = state
            .installations
            .iter_mut()
            .find(|(_, i)| i.owner == owner)
        {
            joined.repos.push(self.name.clone());
            state.announce_selection(id, &self.name, "added");
            return id;
        }
        let (id, permissions) = (state.next_id(), state.app.permissions.clone());
        let repos = vec![self.name.clone()];
        state.installations.insert(
            id,
            Installation {
                owner,
                repos,
                permissions,
                suspended: false,
            },
        );
        state.announce_installation(id, "created");
        id
    }

    /// Takes this repository out of its installation.
    pub fn deselect(&self) {
        let mut state = self.shared.lock();
        let id = state.installation_on(&self.name).unwrap();
        state
            .installations
            .get_mut(&id)
            .unwrap()
            .repos
            .retain(|name| *name != self.name);
        state.announce_selection(id, &self.name, "removed");
    }

    pub fn id(&self) -> u64 {
        self.with(|repo| repo.id)
    }

    /// Tags `rev`, and publishes it as of `hours_ago`.
    pub fn release(&self, tag: &str, rev: impl Display, hours_ago: i64) -> Oid {
        let commit = self.tag(tag, rev);
        self.with(Repository::note_push);
        self.list_release(tag, Some(hours_ago));
        commit
    }

    /// Lists a release without making its tag. One with no time is a draft.
    pub fn list_release(&self, tag: &str, hours_ago: Option<i64>) {
        let id = self.shared.lock().next_id();
        let published = hours_ago.map(|hours| now() - SignedDuration::from_hours(hours));
        self.with(|repo| {
            repo.releases.push(Release {
                id,
                tag: tag.into(),
                published,
            })
        });
    }

    /// Deletes a release and its tag. Its commits stay on their branch.
    pub fn withdraw_release(&self, tag: &str) {
        self.with(|repo| repo.releases.retain(|release| release.tag != tag));
        self.delete_ref(&format!("refs/tags/{tag}"));
    }

    /// Makes every release and workflow run this much older.
    pub fn pass_hours(&self, hours: i64) {
        self.with(|repo| {
            for published in repo
                .releases
                .iter_mut()
                .filter_map(|r| r.published.as_mut())
            {
                *published -= SignedDuration::from_hours(hours);
            }
            for run in &mut repo.workflow_runs {
                run.created -= SignedDuration::from_hours(hours);
            }
        });
    }

    pub fn set_default_branch(&self, branch: &str) {
        self.write("HEAD", format!("ref: refs/heads/{branch}\n"));
        self.with(|repo| repo.default_branch = branch.into());
    }

    /// Somebody stars it and downloads its releases, which changes the ETags of the repository,
    /// of its pull requests and of its release lists.
    pub fn visit(&self) {
        self.with(|repo| repo.visits += 1);
    }

    /// From now on, somebody `visit`s between any two requests.
    pub fn make_popular(&self) {
        self.with(|repo| repo.popular = true);
    }

    /// From now on, its trees are too large for one recursive listing.
    pub fn truncate_trees(&self) {
        self.with(|repo| repo.truncates_trees = true);
    }

    pub fn make_private(&self) {
        self.with(|repo| repo.private = true);
    }

    /// As its owner would, which raises an event.
    pub fn set_private(&self, private: bool) {
        self.with(|repo| repo.private = private);
        let action = if private { "privatized" } else { "publicized" };
        let mut state = self.shared.lock();
        state.announce(
            &self.name,
            "repository",
            "maintainer",
            |_| json!({"action": action}),
        );
    }

    pub fn disable_pulls(&self) {
        self.with(|repo| repo.pulls_are_off = true);
    }

    pub fn set_workflow_state(&self, file: &str, state: &str) {
        self.with(|repo| repo.workflow_states.insert(file.into(), state.into()));
    }

    pub fn disable_issues(&self) {
        self.with(|repo| repo.has_issues = false);
    }

    /// Refuses every token, as an owner's IP allow list does. Anonymous reads still work.
    pub fn refuse_tokens(&self) {
        self.with(|repo| repo.ip_allow_list = true);
    }

    /// `admin`, `maintain`, `write`, `triage`, `read` or `none`.
    pub fn set_role(&self, login: &str, role: &str) {
        self.with(|repo| repo.roles.insert(login.into(), role.into()));
    }

    /// Refuses pushes to refs that match a shell pattern, giving `reason`.
    pub fn refuse_pushes(&self, refs: &str, reason: &str) {
        self.write("refusal", format!("{reason}\n"));
        self.hook(
            "update",
            &format!("case $1 in {refs}) cat refusal >&2; exit 1;; esac"),
        );
    }

    /// Deletes the commits that no ref reaches, such as those lost to a force-push.
    pub fn collect_garbage(&self) {
        self.git(&["gc", "--quiet", "--prune=now"]);
    }

    /// Adds a ruleset's required check to the default branch.
    pub fn require_check(&self, name: &str, app: Option<u64>, up_to_date: bool) {
        let mut check = json!({"context": name});
        if let Some(app) = app {
            check["integration_id"] = json!(app);
        }
        let rule = json!({"type": "required_status_checks", "parameters": {
            "required_status_checks": [check], "strict_required_status_checks_policy": up_to_date,
        }});
        self.with(|repo| repo.rules.push(rule));
    }

    pub fn require_check_by_classic_protection(&self, name: &str, app: Option<u64>) {
        self.with(|repo| {
            repo.classic_checks
                .push(json!({"context": name, "app_id": app}))
        });
    }

    pub fn require_merge_queue(&self) {
        let rule = json!({"type": "merge_queue", "parameters": {
            "check_response_timeout_minutes": 60, "grouping_strategy": "ALLGREEN",
            "max_entries_to_build": 5, "max_entries_to_merge": 5, "merge_method": "MERGE",
            "min_entries_to_merge": 1, "min_entries_to_merge_wait_minutes": 5,
        }});
        self.with(|repo| repo.rules.push(rule));
    }

    /// Comments on a pull request or an issue, and returns the comment's id.
    pub fn comment(&self, on: u32, author: &str, body: &str) -> u64 {
        self.shared
            .lock()
            .add_comment(&self.name, on, author, body)
            .id
    }

    /// A comment that is dated as if this many seconds had passed.
    pub fn comment_in(&self, seconds: i64, on: u32, author: &str, body: &str) {
        self.comment(on, author, body);
        self.with(|repo| {
            let comment = repo.comments.last_mut().unwrap();
            comment.created += jiff::SignedDuration::from_secs(seconds);
            comment.updated = comment.created;
        });
    }

    pub fn edit_comment(&self, id: u64, body: &str) {
        let edited = self.with(|repo| {
            let comment = repo
                .comments
                .iter_mut()
                .find(|comment| comment.id == id)
                .unwrap();
            (comment.body, comment.updated) = (body.into(), now());
            comment.clone()
        });
        self.shared
            .lock()
            .announce_comment(&self.name, &edited, "edited");
    }

    pub fn delete_comment(&self, id: u64) {
        self.shared.lock().delete_comment(&self.name, id);
    }

    pub fn comments(&self, on: u32) -> Vec<Comment> {
        self.with(|repo| {
            repo.comments
                .iter()
                .filter(|c| c.on == on)
                .cloned()
                .collect()
        })
    }

    pub fn bot_comments(&self, on: u32) -> Vec<Comment> {
        self.comments(on)
            .into_iter()
            .filter(|comment| comment.author == BOT)
            .collect()
    }

    pub fn reactions(&self, comment: u64) -> Vec<String> {
        self.with(|repo| {
            repo.comments
                .iter()
                .find(|c| c.id == comment)
                .unwrap()
                .reactions
                .clone()
        })
    }

    pub fn open_issue(&self, author: &str, title: &str, body: &str) -> u32 {
        self.shared
            .lock()
            .add_issue(&self.name, author, title, body)
            .number
    }

    pub fn close_issue(&self, number: u32) {
        self.with(|repo| repo.issues.get_mut(&number).unwrap().open = false);
    }

    /// Open and closed, oldest first.
    pub fn issues(&self) -> Vec<Issue> {
        self.with(|repo| repo.issues.values().cloned().collect())
    }

    /// Every check run in the repository, oldest first.
    pub fn checks(&self) -> Vec<CheckRun> {
        self.with(|repo| repo.checks.clone())
    }

    /// The run that counts: the latest of that name on the commit.
    pub fn check(&self, head: Oid, name: &str) -> Option<CheckRun> {
        let head = head.to_string();
        self.with(|repo| {
            repo.checks
                .iter()
                .rfind(|run| run.head == head && run.name == name)
                .cloned()
        })
    }

    /// Waits until the run that counts has a conclusion.
    #[track_caller]
    pub fn concluded(&self, head: Oid, name: &str) -> CheckRun {
        wait_for(&format!("the check {name:?} on {head}"), || {
            self.check(head, name)
                .filter(|run| run.conclusion.is_some())
        })
    }

    /// Presses a run's button, or with none named, its "Re-run" link.
    pub fn rerun(&self, run: &CheckRun, button: Option<&str>) {
        let offered = |id| run.actions.iter().any(|action| action["identifier"] == id);
        assert!(
            button.is_none_or(offered),
            "{run:?} has no button {button:?}"
        );
        self.shared.lock().announce_rerun(&self.name, run, button);
    }

    /// Presses "Re-run all checks".
    pub fn rerun_suite(&self, head: Oid) {
        self.shared.lock().announce_suite_rerun(&self.name, head);
    }

    pub(super) fn with<T>(&self, act: impl FnOnce(&mut Repository) -> T) -> T {
        let mut state = self.shared.lock();
        state.notice_pushes();
        act(state.repo_mut(&self.name))
    }

    pub fn hook(&self, name: &str, script: &str) {
        let path = format!("hooks/{name}");
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path().join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
}
