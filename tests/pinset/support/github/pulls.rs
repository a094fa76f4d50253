//! The life of a pull request. To push to one, commit to its branch; to force-push, `branch_off`.

use std::collections::BTreeMap;

use super::super::repo::Oid;
use super::hosted::Hosted;
use super::state::{Pull, Stack, State, now};

/// A pull request at one commit, which is what a pin is.
#[derive(Debug, Clone, PartialEq)]
pub struct Pr {
    pub repo: String,
    pub number: u32,
    pub head: Oid,
}

impl Pr {
    /// The pin file's entry.
    pub fn url(&self) -> String {
        format!(
            "https://github.com/{}/pull/{}/commits/{}",
            self.repo, self.number, self.head
        )
    }

    /// `OWNER#NUMBER`.
    pub fn name(&self) -> String {
        format!("{}#{}", self.repo.split('/').next().unwrap(), self.number)
    }

    pub fn at(&self, head: Oid) -> Self {
        Self {
            head,
            ..self.clone()
        }
    }
}

#[derive(Debug, Clone)]
pub struct MergeGroup {
    pub head: Oid,
    pub branch: String,
    pub base: Oid,
    pub target: String,
}

impl Hosted {
    /// Opens a pull request by `maintainer`, titled like its last commit.
    pub fn open_pull(&self, branch: &str, target: &str) -> Pr {
        self.open_pull_from(self, branch, target)
    }

    /// Opens one from a fork, by that fork's owner.
    pub fn open_pull_from(&self, source: &Self, branch: &str, target: &str) -> Pr {
        self.open_as(source, branch, target, false)
    }

    pub fn open_draft(&self, branch: &str, target: &str) -> Pr {
        self.open_as(self, branch, target, true)
    }

    fn open_as(&self, source: &Self, branch: &str, target: &str, draft: bool) -> Pr {
        let head = source.rev(format!("refs/heads/{branch}"));
        let git = source.open();
        let title = git
            .find_commit(head)
            .unwrap()
            .summary()
            .unwrap()
            .unwrap_or_default()
            .into();
        let owner = source.name.split('/').next().unwrap();
        let pull = Pull {
            number: 0,
            title,
            body: String::new(),
            author: if source.name == self.name {
                "maintainer"
            } else {
                owner
            }
            .into(),
            head,
            branch: branch.into(),
            head_repo: Some(source.name.clone()),
            target: target.into(),
            base: self.rev(target),
            open: true,
            draft,
            merged: None,
            stack: None,
        };
        let number = self.shared.lock().add_pull(&self.name, pull);
        Pr {
            repo: self.name.clone(),
            number,
            head,
        }
    }

    /// Gives the next pull request or issue this number.
    pub fn next_number(&self, number: u32) {
        self.with(|repo| repo.last_number = number - 1);
    }

    pub fn pull(&self, number: u32) -> Pull {
        self.with(|repo| repo.pulls[&number].clone())
    }

    /// Open and closed, oldest first.
    pub fn pulls(&self) -> Vec<Pull> {
        self.with(|repo| repo.pulls.values().cloned().collect())
    }

    pub fn close_pull(&self, number: u32) {
        self.change_pull(number, "closed", |pull| pull.open = false);
    }

    pub fn reopen_pull(&self, number: u32) {
        self.change_pull(number, "reopened", |pull| pull.open = true);
    }

    pub fn mark_ready(&self, number: u32) {
        self.change_pull(number, "ready_for_review", |pull| pull.draft = false);
    }

    pub fn retitle(&self, number: u32, title: &str) {
        self.change_pull(number, "edited", |pull| pull.title = title.into());
    }

    pub fn edit_body(&self, number: u32, body: &str) {
        self.change_pull(number, "edited", |pull| pull.body = body.into());
    }

    pub fn retarget(&self, number: u32, target: &str) {
        let base = self.rev(target);
        self.change_pull(number, "edited", |pull| {
            (pull.target, pull.base) = (target.into(), base)
        });
    }

    /// Makes a native stack of open pull requests, bottom first, each targeting the one before.
    pub fn stack(&self, numbers: &[u32]) {
        let Pull { target, base, .. } = self.pull(numbers[0]);
        for (index, &number) in numbers.iter().enumerate() {
            let stack = Stack {
                number: numbers[0],
                target: target.clone(),
                base,
                position: index + 1,
                size: numbers.len(),
            };
            self.change_pull(number, "stacked", |pull| pull.stack = Some(stack));
        }
    }

    /// Takes a pull request out of its stack. No webhook tells of that.
    pub fn unstack(&self, number: u32) {
        self.with(|repo| repo.pulls.get_mut(&number).unwrap().stack = None);
    }

    /// As if the fork that it came from were deleted.
    pub fn orphan_pull(&self, number: u32) {
        self.with(|repo| repo.pulls.get_mut(&number).unwrap().head_repo = None);
    }

    pub fn merge_pull(&self, number: u32) -> Oid {
        let pull = self.pull(number);
        let message = format!("Merge pull request #{number} from {}", pull.branch);
        self.mark_merged(
            number,
            self.on(&pull.target).merge(pull.head).commit(&message),
        )
    }

    pub fn squash_pull(&self, number: u32) -> Oid {
        let pull = self.pull(number);
        let message = format!("{} (#{number})", pull.title);
        self.mark_merged(
            number,
            self.on(&pull.target).squash(pull.head).commit(&message),
        )
    }

    /// Records that `commit`, already on the target, merged the pull request.
    pub fn mark_merged(&self, number: u32, commit: Oid) -> Oid {
        let merged = Some((commit, now()));
        self.change_pull(number, "closed", |pull| {
            (pull.open, pull.merged) = (false, merged)
        });
        commit
    }

    /// Puts a pull request in the merge queue, behind the group `after` if there is one.
    pub fn enqueue(&self, number: u32, after: Option<&MergeGroup>) -> MergeGroup {
        let Pull { head, target, .. } = self.pull(number);
        let base = after.map_or_else(|| self.rev(&target), |group| group.head);
        let branch = format!("gh-readonly-queue/{target}/pr-{number}-{base}");
        let message = format!("Merge pull request #{number}");
        let head = self.branch_off(&branch, base).merge(head).commit(&message);
        let group = MergeGroup {
            head,
            branch,
            base,
            target,
        };
        self.shared
            .lock()
            .announce_group(&self.name, &group, "checks_requested");
        group
    }

    pub fn dequeue(&self, group: &MergeGroup) {
        self.delete_ref(&format!("refs/heads/{}", group.branch));
        self.shared
            .lock()
            .announce_group(&self.name, group, "destroyed");
    }

    fn change_pull(&self, number: u32, action: &str, change: impl FnOnce(&mut Pull)) {
        let before = self.pull(number);
        let mut state = self.shared.lock();
        change(state.repo_mut(&self.name).pulls.get_mut(&number).unwrap());
        state.announce_pull(&self.name, &before, action);
        // A reopened one catches up with its branch.
        if let Some(source) = &before.head_repo {
            state.follow_pushes(source);
        }
    }
}

impl State {
    pub fn add_pull(&mut self, repo: &str, mut pull: Pull) -> u32 {
        let repository = self.repo_mut(repo);
        repository.last_number += 1;
        pull.number = repository.last_number;
        repository.pulls.insert(pull.number, pull.clone());
        self.publish_head(repo, &pull);
        self.announce_pull(repo, &pull, "opened");
        pull.number
    }

    /// Follows the pushes that real git has made since the last look.
    pub fn notice_pushes(&mut self) {
        let repos = self.repos.values();
        let pushed = repos.filter(|repo| std::fs::remove_file(repo.path.join("pushed")).is_ok());
        for name in pushed.map(|repo| repo.name.clone()).collect::<Vec<_>>() {
            self.follow_pushes(&name);
        }
    }

    /// Announces the branches of `source` that moved, and moves their open pull requests.
    pub fn follow_pushes(&mut self, source: &str) {
        let git = self.repo(source).git().open();
        let branches: BTreeMap<_, _> = git
            .references_glob("refs/heads/*")
            .unwrap()
            .flatten()
            .filter_map(|branch| {
                let name = branch.name().ok()?.strip_prefix("refs/heads/")?;
                Some((name.to_owned(), branch.target()?))
            })
            .collect();
        let before = std::mem::replace(&mut self.repo_mut(source).branches, branches.clone());
        if before != branches {
            self.repo_mut(source).note_push();
        }
        let deleted = before.keys().filter(|name| !branches.contains_key(*name));
        for name in branches.keys().chain(deleted) {
            if before.get(name) != branches.get(name) {
                self.announce_push(source, name, before.get(name), branches.get(name));
            }
        }
        let mut moved = Vec::new();
        for repo in self.repos.values_mut() {
            for pull in repo.pulls.values_mut() {
                let from_here = pull
                    .head_repo
                    .as_ref()
                    .is_some_and(|r| r.eq_ignore_ascii_case(source));
                if let Some(&head) = branches.get(&pull.branch)
                    && (pull.open && from_here && pull.head != head)
                {
                    let before = pull.clone();
                    pull.head = head;
                    moved.push((repo.name.clone(), before, pull.clone()));
                }
            }
        }
        for (repo, before, after) in moved {
            self.publish_head(&repo, &after);
            self.announce_pull(&repo, &before, "synchronize");
        }
    }

    /// As in a real fork network, the target gets the fork's other commits along with these.
    fn publish_head(&self, repo: &str, pull: &Pull) {
        let git = self.repo(repo).git();
        if let Some(source) = pull
            .head_repo
            .as_ref()
            .filter(|s| !s.eq_ignore_ascii_case(repo))
        {
            git.copy_objects_from(&self.repo(source).git());
        }
        git.set_ref(&format!("refs/pull/{}/head", pull.number), pull.head);
    }
}
