//! Webhook payloads. Each is a hint to read the current state, so only the fields that say where
//! to look are read, and unknown events, actions and fields are ignored.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::pulls::Stack;
use super::types::{
    AppId, CommentId, InstallationId, Present, RepoRef, User, WithId, WorkflowRunId,
};
use crate::error::{Error, Result};
use crate::model::{CommitId, PrNumber};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Webhook {
    Repository {
        installation: InstallationId,
        repo: RepoRef,
        event: Event,
    },
    /// The App was installed or resumed, or was given new permissions or repositories.
    Installed {
        installation: InstallationId,
    },
    Uninstalled {
        installation: InstallationId,
    },
    /// These repositories were taken from the installation, or deleted.
    Removed {
        installation: InstallationId,
        repos: Vec<RepoRef>,
    },
    Ignored,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A pull request was opened, reopened, pushed to, retargeted, stacked, made ready or closed.
    Pull {
        number: PrNumber,
        head: CommitId,
        /// The branch whose rules it is held to.
        target_branch: String,
        /// The commit that GitHub last compared it with.
        base: CommitId,
        targets_default: bool,
        is_open: bool,
    },
    /// A branch moved. A deleted one has no head.
    Push {
        branch: String,
        head: Option<CommitId>,
        is_default: bool,
    },
    /// A person wrote a new comment on a pull request or an issue.
    Comment {
        id: CommentId,
        author: String,
        body: String,
    },
    /// Someone pressed "Re-run" or a button. A whole suite has no `name` or `external_id`.
    Rerun {
        app: Option<AppId>,
        head: CommitId,
        name: Option<String>,
        external_id: Option<String>,
        button: Option<String>,
        sender: Option<String>,
    },
    /// The repository turned private or public, or got another name or owner.
    Changed { is_private: bool },
    /// A merge queue wants `head`, the tip of its own `branch`, checked for `target`; or no longer does.
    MergeGroup {
        head: CommitId,
        branch: String,
        target: String,
        /// The commit that the group was made on.
        base: CommitId,
        targets_default: bool,
        destroyed: bool,
    },
    /// The run of a dispatched workflow is over.
    WorkflowEnded(WorkflowRunId),
}

#[derive(Deserialize)]
struct Envelope {
    action: Option<String>,
    installation: Option<WithId<InstallationId>>,
}

impl Webhook {
    /// Reads a delivery whose `X-GitHub-Event` header is `name`.
    pub fn parse(name: &str, body: &[u8]) -> Result<Self> {
        let payload = Payload { name, body };
        let Envelope {
            action,
            installation,
        } = payload.read()?;
        let Some(WithId { id: installation }) = installation else {
            return Ok(Self::Ignored);
        };
        let event = match (name, action.as_deref().unwrap_or_default()) {
            ("installation", "created" | "unsuspend" | "new_permissions_accepted")
            | ("installation_repositories", "added") => {
                return Ok(Self::Installed { installation });
            }
            ("installation", "deleted") => return Ok(Self::Uninstalled { installation }),
            ("installation_repositories", "removed") => {
                let repos = payload.removed()?;
                return Ok(Self::Removed {
                    installation,
                    repos,
                });
            }
            ("repository", "deleted") => {
                let repos = vec![payload.repo()?];
                return Ok(Self::Removed {
                    installation,
                    repos,
                });
            }
            (
                "pull_request",
                action @ ("opened" | "reopened" | "synchronize" | "ready_for_review" | "closed"
                | "edited" | "stacked"),
            ) => payload.pull(action)?,
            ("repository", "privatized" | "publicized" | "renamed" | "transferred") => {
                Some(payload.changed()?)
            }
            ("push", _) => payload.push()?,
            ("issue_comment", "created") => payload.comment()?,
            ("check_run", "rerequested" | "requested_action") | ("check_suite", "rerequested") => {
                payload.rerun()?
            }
            ("merge_group", action @ ("checks_requested" | "destroyed")) => {
                Some(payload.merge_group(action == "destroyed")?)
            }
            ("workflow_run", "completed") => payload.workflow_run()?,
            _ => None,
        };
        Ok(match event {
            Some(event) => Self::Repository {
                installation,
                repo: payload.repo()?,
                event,
            },
            None => Self::Ignored,
        })
    }
}

struct Payload<'a> {
    name: &'a str,
    body: &'a [u8],
}

impl Payload<'_> {
    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.body).map_err(|error| {
            Error::input(
                format!("cannot read a {:?} delivery: {error}", self.name),
                "check that the App's webhook sends application/json",
            )
        })
    }

    fn repo(&self) -> Result<RepoRef> {
        #[derive(Deserialize)]
        struct Body {
            repository: RepoRef,
        }
        Ok(self.read::<Body>()?.repository)
    }

    fn changed(&self) -> Result<Event> {
        #[derive(Deserialize)]
        struct Body {
            repository: Repository,
        }
        #[derive(Deserialize)]
        struct Repository {
            private: bool,
        }
        let is_private = self.read::<Body>()?.repository.private;
        Ok(Event::Changed { is_private })
    }

    fn removed(&self) -> Result<Vec<RepoRef>> {
        #[derive(Deserialize)]
        struct Body {
            repositories_removed: Vec<RepoRef>,
        }
        Ok(self.read::<Body>()?.repositories_removed)
    }

    fn pull(&self, action: &str) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Body {
            pull_request: Pull,
            changes: Option<Changes>,
        }
        #[derive(Deserialize)]
        struct Pull {
            number: PrNumber,
            state: String,
            head: Side,
            base: Side,
            stack: Option<Stack>,
        }
        #[derive(Deserialize)]
        struct Side {
            sha: CommitId,
            r#ref: String,
        }
        #[derive(Deserialize)]
        struct Changes {
            base: Option<Present>,
        }
        let Body {
            pull_request,
            changes,
        } = self.read()?;
        let retargeted = changes.is_some_and(|changes| changes.base.is_some());
        let target_branch = pull_request
            .stack
            .map_or(pull_request.base.r#ref, |stack| stack.base.branch);
        Ok((action != "edited" || retargeted).then_some(Event::Pull {
            number: pull_request.number,
            head: pull_request.head.sha,
            base: pull_request.base.sha,
            targets_default: self.is_default(&target_branch)?,
            target_branch,
            is_open: pull_request.state == "open",
        }))
    }

    fn is_default(&self, branch: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Body {
            repository: Repository,
        }
        #[derive(Deserialize)]
        struct Repository {
            default_branch: Option<String>,
        }
        Ok(self.read::<Body>()?.repository.default_branch.as_deref() == Some(branch))
    }

    fn push(&self) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Body {
            r#ref: String,
            after: CommitId,
        }
        let push: Body = self.read()?;
        let Some(branch) = push.r#ref.strip_prefix("refs/heads/") else {
            return Ok(None);
        };
        Ok(Some(Event::Push {
            branch: branch.into(),
            head: Some(push.after).filter(|head| head.0 != [0; 20]),
            is_default: self.is_default(branch)?,
        }))
    }

    fn comment(&self) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Body {
            comment: Comment,
        }
        #[derive(Deserialize)]
        struct Comment {
            id: CommentId,
            body: Option<String>,
            user: Option<User>,
        }
        let Body { comment } = self.read()?;
        let author = comment.user.filter(|user| !user.is_bot());
        Ok(author.map(|author| Event::Comment {
            id: comment.id,
            author: author.login,
            body: comment.body.unwrap_or_default(),
        }))
    }

    fn rerun(&self) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Body {
            check_run: Option<Check>,
            check_suite: Option<Check>,
            requested_action: Option<Button>,
            sender: Option<User>,
        }
        #[derive(Deserialize)]
        struct Check {
            app: Option<WithId<Option<AppId>>>,
            head_sha: CommitId,
            name: Option<String>,
            external_id: Option<String>,
        }
        #[derive(Deserialize)]
        struct Button {
            identifier: Option<String>,
        }
        let body: Body = self.read()?;
        Ok(body
            .check_run
            .or(body.check_suite)
            .map(|check| Event::Rerun {
                app: check.app.and_then(|app| app.id),
                head: check.head_sha,
                name: check.name,
                external_id: check.external_id,
                button: body.requested_action.and_then(|button| button.identifier),
                sender: body.sender.map(|sender| sender.login),
            }))
    }

    fn workflow_run(&self) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Body {
            workflow_run: Run,
        }
        #[derive(Deserialize)]
        struct Run {
            id: WorkflowRunId,
            event: String,
        }
        let run = self.read::<Body>()?.workflow_run;
        Ok((run.event == "workflow_dispatch").then_some(Event::WorkflowEnded(run.id)))
    }

    fn merge_group(&self, destroyed: bool) -> Result<Event> {
        #[derive(Deserialize)]
        struct Body {
            merge_group: Group,
        }
        #[derive(Deserialize)]
        struct Group {
            head_sha: CommitId,
            head_ref: String,
            base_sha: CommitId,
            base_ref: String,
        }
        let group = self.read::<Body>()?.merge_group;
        let branch = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
        Ok(Event::MergeGroup {
            head: group.head_sha,
            branch: branch(&group.head_ref),
            target: branch(&group.base_ref),
            base: group.base_sha,
            targets_default: self.is_default(&branch(&group.base_ref))?,
            destroyed,
        })
    }
}

#[cfg(test)]
mod tests;
