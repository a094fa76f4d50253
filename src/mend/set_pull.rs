//! Opens a pull request for the set as a person's clone has it.

use super::transport::write_ref;
use crate::collect::{DefaultBranch, Snapshot, Source};
use crate::engine::draft::CommitFiles;
use crate::engine::{Document, Rules};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::git::{PushOutcome, UserClone};
use crate::github::{NewPull, Pull};

pub const SET_BRANCH_PREFIX: &str = "pinset/set/";

/// `None` if the default branch has this very set. Asking twice gives the same pull request.
pub async fn open_set_pull(
    source: &Source,
    clone: &UserClone,
    set: &Snapshot,
) -> Result<Option<Pull>> {
    let default_branch = DefaultBranch::read(source, set.fork()?).await?;
    let (fork, target) = (&default_branch.repo, &default_branch.name);
    let by_hand = "commit the pin file yourself; `pinset sim --format pr` prints the text for it";
    let listed = default_branch.set(source, set, false).await?;
    let listed =
        listed.ok_or_else(|| Error::input(format!("{target} has no readable set"), by_hand))?;
    let (root, parent) = (clone.work_tree(), clone.resolve("HEAD")?);
    let (root, parent) = match root.zip(parent) {
        Some((root, parent)) if source.contains(default_branch.head, parent).await? => {
            (root, parent)
        }
        _ => {
            return Err(Error::input(
                format!("the clone's HEAD is no commit of {target}"),
                by_hand,
            ));
        }
    };
    let report = set.report_against(source, &listed).await?;
    if report.changes.is_empty() {
        return Ok(None);
    }
    let manifest = set.set.manifest.iter().map(|manifest| &manifest.path);
    let read = |path: &String| {
        let bytes = std::fs::read(root.join(path)).doing(format_args!("read {path}"))?;
        Ok(Document {
            path: path.clone(),
            bytes,
        })
    };
    let writing = CommitFiles {
        parent: Some(parent),
        files: manifest
            .chain([&set.set.pins.path])
            .map(read)
            .collect::<Result<_>>()?,
        subject: report.commit_subject(),
    };
    let (commit, scratch) = source.engine.perform(&Rules::default(), writing).await?;
    let (github, branch) = (
        &source.online("pushing")?.github,
        &format!("{SET_BRANCH_PREFIX}{commit:.7}"),
    );
    if let Some(open) = github.pull_between(fork, branch, fork).await? {
        return Ok(Some(open));
    }
    let name = format!("refs/heads/{branch}");
    if let PushOutcome::Refused(words) =
        write_ref(&source.reading(&scratch), fork, &name, None, commit).await?
    {
        let cause = format!("GitHub refused the push to {branch}: {words}");
        return Err(Error::new(ErrorKind::Denied, cause, by_hand));
    }
    let text = report.pull_request(&set.nicknames(), crate::github::MAX_BODY_BYTES)?;
    let (title, body) = (&text.title, &text.body);
    github
        .create_pull(
            fork,
            &NewPull {
                title,
                body,
                branch,
                target,
            },
        )
        .await
        .map(Some)
}
