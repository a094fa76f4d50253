//! The one rolling pull request that proposes a plan's changes. pinset never merges it.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::repin::fork;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{File, Node, Objects, Push, PushOutcome};
use crate::github::{Edit, NewPull, redact};
use crate::names::{CommitId, PrNumber};
use crate::run::{Inputs, Site, Task};
use crate::set::{EditableSet, ManifestFile, PinFile};
use crate::sim::Engine;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proposal {
    /// There is nothing to propose, and nothing open.
    None,
    Open {
        number: PrNumber,
        url: String,
    },
    /// Nothing was left for it to propose, so pinset closed it.
    Withdrawn(PrNumber),
    /// A person closed a pull request with these same changes.
    Declined,
    Blocked(Error),
}

/// Makes the rolling pull request match `plan`, whose commits must be pushed already. `inputs`
/// must be of the branch to propose to. If `declined`, an open one is updated but none is opened.
pub async fn propose(
    site: &Site,
    inputs: &Inputs,
    plan: &Plan,
    declined: bool,
) -> Result<Proposal> {
    match update(site, inputs, plan, declined).await {
        Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
            Ok(Proposal::Blocked(error))
        }
        proposal => proposal,
    }
}

async fn update(site: &Site, inputs: &Inputs, plan: &Plan, declined: bool) -> Result<Proposal> {
    let (github, fork) = (site.online("a repin")?, fork(inputs)?);
    let branch = inputs.config.repin.branch.as_str();
    let (Some(target), Some(parent)) = (&inputs.about.target_branch, inputs.about.head) else {
        return Err(Error::bug("there is no branch to propose to"));
    };
    if branch == target {
        let cause = format!("`repin.branch` is {branch}, the default branch");
        return Err(Error::input(cause, "give pinset a branch of its own"));
    }
    let open = github.pull_from(fork, branch).await?;
    match (&open, plan.changes_anything()) {
        (None, false) => return Ok(Proposal::None),
        (None, true) if declined => return Ok(Proposal::Declined),
        _ => {}
    }

    // git knows of a push at once; the API can lag.
    let (remote, name) = (site.fresh_remote().await?, format!("refs/heads/{branch}"));
    let head = (site.mirror.remote_refs(&remote, fork, &[&name]).await?).remove(&name);
    (site.mirror.fetch_all(&remote, fork, head.as_slice())).await?;
    let drafting = Drafting {
        parent,
        replaces: head,
        plan: plan.clone(),
        host: inputs.config.host.clone(),
        pin_file: inputs.set.pins.path.clone(),
        manifest: (inputs.set.manifest.as_ref()).map(|manifest| manifest.path.clone()),
    };
    let (Some(commit), draft) = site.perform(&inputs.rules(), drafting).await? else {
        return Err(Error::input(
            format!("the branch {branch} has a commit that pinset did not make"),
            "merge or close its pull request, then delete the branch",
        ));
    };
    if let Some(stale) = open.as_ref().filter(|_| !plan.changes_anything()) {
        let close = Edit {
            close: true,
            ..Edit::default()
        };
        github.edit_pull(fork, stale.number, &close).await?;
        return Ok(Proposal::Withdrawn(stale.number));
    }

    if head != Some(commit) {
        let push = Push {
            commit,
            to: &name,
            expected: head,
            objects: &[draft.object_dir()],
        };
        match site.mirror.push(&remote, fork, &push).await? {
            PushOutcome::Pushed => {}
            PushOutcome::Moved => {
                let cause = format!("the branch {branch} moved meanwhile");
                return Err(Error::trouble(cause, "run the repin again"));
            }
            PushOutcome::Refused(words) => {
                return Err(Error::new(
                    ErrorKind::Denied,
                    format!("GitHub refused the push to {branch}: {}", redact(&words)),
                    "mend what it names; pushing needs write access to the repository's contents",
                ));
            }
        }
    }
    let (title, body) = (&plan.title(), &plan.description()?);
    let pull = match open {
        Some(pull) => {
            if pull.title != *title || pull.body.as_deref().map(str::trim) != Some(body.trim()) {
                let edit = Edit {
                    title: Some(title),
                    body: Some(body),
                    close: false,
                };
                github.edit_pull(fork, pull.number, &edit).await?;
            }
            pull
        }
        None => {
            let pull = NewPull {
                title,
                body,
                branch,
                target,
            };
            github.create_pull(fork, &pull).await?
        }
    };
    Ok(Proposal::Open {
        number: pull.number,
        url: pull.html_url,
    })
}

/// Makes the pull request's one commit.
#[derive(Serialize, Deserialize)]
pub(super) struct Drafting {
    parent: CommitId,
    /// What the rolling branch holds now.
    replaces: Option<CommitId>,
    plan: Plan,
    host: String,
    pin_file: String,
    manifest: Option<String>,
}

impl Task for Drafting {
    /// `None` if it would replace a person's work.
    type Reply = Option<CommitId>;
    const NAME: &'static str = "drafting";

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        if let Some(old) = self.replaces
            && !is_a_draft(objects, old)?
        {
            return Ok(None);
        }
        let tree = objects.tree_of(self.parent)?;
        let file = |path: &str| {
            let file = objects.file(tree, &path.into())?;
            file.ok_or_else(|| {
                Error::bug(format!("{path} is not in the commit that it was read from"))
            })
        };
        let read = |path: &str| objects.blob(file(path)?.blob);
        let mut files = EditableSet {
            pins: PinFile::parse(&self.pin_file, &read(&self.pin_file)?, &self.host)?,
            manifest: (self.manifest.as_deref())
                .map(|path| ManifestFile::parse(path, &read(path)?))
                .transpose()?,
        };
        self.plan.apply(&mut files)?;

        let manifest = (self.manifest.as_deref()).zip(files.manifest.map(|file| file.bytes()));
        let mut edits = Vec::new();
        for (path, bytes) in [(&*self.pin_file, files.pins.bytes())]
            .into_iter()
            .chain(manifest)
        {
            let blob = objects.write_blob(&bytes)?;
            edits.push((
                path.into(),
                Some(Node::File(File {
                    blob,
                    ..file(path)?
                })),
            ));
        }
        let tree = objects.edit_tree(tree, &edits)?;
        (objects.write_commit(tree, &[self.parent], &self.plan.title())).map(Some)
    }
}

/// pinset's commits depend on nothing but their content, so writing one again gives the same id.
fn is_a_draft(objects: &Objects, id: CommitId) -> Result<bool> {
    let commit = objects.commit(id)?;
    Ok(commit.parents.len() == 1
        && objects.write_commit(commit.tree, &commit.parents, &commit.subject)? == id)
}
