//! The one rolling pull request that proposes a repin's changes. pinset never merges it.

use sha2::{Digest, Sha256};

use super::transport::write_ref;
use super::{ForkState, PreparedRepin};
use crate::collect::{DefaultBranch, Snapshot, Source};
use crate::decide::{RepinPlan, RollingPull};
use crate::engine::calls::ReadSet;
use crate::engine::draft::{CommitFiles, IsPinsetsCommit};
use crate::engine::{Document, Rules, SetFiles};
use crate::error::{Error, ErrorKind, Result};
use crate::git::PushOutcome;
use crate::github::{Edit, MAX_BODY_BYTES, NewPull, Pull};
use crate::model::{CommitId, PrNumber};
use crate::pinfile::{EditableSet, ManifestFile, PinFile};
use crate::report::PullRequestText;

/// Followed by the digest of pinset's text, which runs from the next line to `TEXT_END`.
const TEXT_START: &str = "<!-- pinset repin ";
const TEXT_END: &str = "<!-- pinset end -->";

/// What the caller remembers of the rolling pull request.
#[derive(Clone, Copy, Default)]
pub struct EarlierPull {
    /// It was open when last seen. A lagging API may not list it yet.
    pub number: Option<PrNumber>,
    /// If it is closed, a person declined these changes, and none is opened.
    pub had_same_changes: bool,
}

/// Makes the rolling pull request match `plan`, which is what `PreparedRepin::push` gave.
pub async fn propose(
    source: &Source,
    repin: &PreparedRepin,
    plan: &RepinPlan,
    earlier: EarlierPull,
) -> Result<RollingPull> {
    let state = repin
        .state
        .as_ref()
        .ok_or_else(|| Error::bug("there is no branch to propose to"))?;
    match update(source, repin, state, plan, earlier).await {
        Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
            Ok(RollingPull::Blocked(error))
        }
        result => result,
    }
}

async fn update(
    source: &Source,
    repin: &PreparedRepin,
    state: &ForkState,
    plan: &RepinPlan,
    earlier: EarlierPull,
) -> Result<RollingPull> {
    let snapshot = &repin.snapshot;
    let DefaultBranch {
        repo: fork,
        name: target,
        head: parent,
    } = &state.default_branch;
    let (github, branch) = (
        &source.online("a repin")?.github,
        snapshot.config.repin.branch.as_str(),
    );
    if branch == target {
        let cause = format!("`repin.branch` is {branch}, the default branch");
        return Err(Error::input(cause, "give pinset a branch of its own"));
    }
    let mut open = github.pull_between(fork, branch, fork).await?;
    if let (None, Some(number)) = (&open, earlier.number) {
        let pull = github.pull(fork, number).await?.ok_or_else(|| {
            let cause = format!("the API does not show pull request {number}");
            Error::trouble(cause, "it may lag; run the repin again")
        })?;
        open = Some(pull).filter(|pull| pull.is_open() && pull.head.branch == branch);
    }
    let is_empty = plan.changes().is_empty();
    match &open {
        None if is_empty => return Ok(RollingPull::None),
        None if earlier.had_same_changes => return Ok(RollingPull::Declined),
        Some(pull) if is_empty && !state.knows_every_pull() => return Ok(still_open(pull)),
        _ => {}
    }

    // git knows of a push at once; the API can lag.
    let (remote, name) = (source.fresh_remote().await?, format!("refs/heads/{branch}"));
    let head = source
        .mirror
        .remote_refs(&remote, fork, &[&name])
        .await?
        .remove(&name);
    source
        .mirror
        .fetch_all(&remote, fork, head.as_slice())
        .await?;
    // A person's commit that the default branch has is not lost.
    if let Some(head) = head
        && !source.engine.ask(IsPinsetsCommit(head)).await?
        && !source.contains(*parent, head).await?
    {
        return Err(Error::input(
            format!("the branch {branch} has a commit that pinset did not make"),
            "merge or close its pull request, then delete the branch",
        ));
    }
    if let Some(stale) = open.as_ref().filter(|_| is_empty) {
        let close = Edit {
            close: true,
            ..Edit::default()
        };
        github.edit_pull(fork, stale.number, &close).await?;
        return Ok(RollingPull::Withdrawn(stale.number));
    }

    let writing = CommitFiles {
        parent: Some(*parent),
        files: edited_files(source, snapshot, *parent, plan).await?,
        subject: plan.commit_subject(),
    };
    let (commit, scratch) = source.engine.perform(&Rules::default(), writing).await?;
    if head != Some(commit) {
        match write_ref(&source.reading(&scratch), fork, &name, head, commit).await? {
            PushOutcome::Pushed => {}
            PushOutcome::Moved => {
                let cause = format!("the branch {branch} moved meanwhile");
                return Err(Error::trouble(cause, "run the repin again"));
            }
            PushOutcome::Refused(words) => {
                return Err(Error::new(
                    ErrorKind::Denied,
                    format!("GitHub refused the push to {branch}: {words}"),
                    "mend what it names; pushing needs write access to the repository's contents",
                ));
            }
        }
    }

    let old_body = open
        .as_ref()
        .and_then(|pull| pull.body.as_deref())
        .unwrap_or_default();
    let PullRequestText { title, body } = text_of(repin, plan).await?;
    let (title, body) = (
        &title,
        &with_text(
            old_body,
            &format!("{}\n{}", title_mark(&title), body.trim()),
        ),
    );
    let Some(pull) = &open else {
        let pull = NewPull {
            title,
            body,
            branch,
            target,
        };
        return Ok(still_open(&github.create_pull(fork, &pull).await?));
    };
    if pull.base.branch != *target {
        github.retarget_pull(fork, pull.number, target).await?;
    }
    let is_pinsets_title =
        old_body.contains(&title_mark(&pull.title)) || RepinPlan::could_have_subject(&pull.title);
    let edit = Edit {
        title: (pull.title != *title && is_pinsets_title).then_some(title),
        body: (body != old_body).then_some(body),
        close: false,
    };
    if edit.title.is_some() || edit.body.is_some() {
        github.edit_pull(fork, pull.number, &edit).await?;
    }
    Ok(still_open(pull))
}

/// That of `pinset sim --format pr`, with what only the repin knows.
async fn text_of(repin: &PreparedRepin, plan: &RepinPlan) -> Result<PullRequestText> {
    let mut after = repin.snapshot.clone();
    plan.edits().iter().for_each(|edit| after.apply(edit));
    let report = after
        .report_against(&repin.after.source, &repin.snapshot)
        .await?;
    let text = report.pull_request(&repin.snapshot.nicknames(), MAX_BODY_BYTES / 2)?;
    Ok(PullRequestText {
        body: plan.description(&text.body)?,
        ..text
    })
}

/// By this, pinset tells its own title from one that a person wrote.
fn title_mark(title: &str) -> String {
    format!(
        "<!-- pinset title {:.16} -->",
        hex::encode(Sha256::digest(title.trim()))
    )
}

fn still_open(pull: &Pull) -> RollingPull {
    RollingPull::Open {
        number: pull.number,
        url: pull.html_url.clone(),
    }
}

async fn edited_files(
    source: &Source,
    snapshot: &Snapshot,
    commit: CommitId,
    plan: &RepinPlan,
) -> Result<Vec<Document>> {
    let configured = Some(snapshot.set.pins.path.clone());
    let files = source.engine.ask(ReadSet { commit, configured }).await??;
    let SetFiles {
        mut pins,
        mut manifest,
        ..
    } = files.ok_or_else(|| Error::bug("the set is not in the commit that it was read from"))?;
    let parse = |file: &Document| ManifestFile::parse(&file.path, &file.bytes);
    let mut set = EditableSet {
        pins: PinFile::parse(&pins.path, &pins.bytes, &snapshot.config.host)?,
        manifest: manifest.as_ref().map(parse).transpose()?,
    };
    plan.edits().iter().try_for_each(|edit| set.apply(edit))?;
    pins.bytes = set.pins.bytes();
    if let (Some(file), Some(edited)) = (&mut manifest, set.manifest) {
        file.bytes = edited.bytes();
    }
    Ok([pins].into_iter().chain(manifest).collect())
}

/// `body` with `text` as pinset's part of it. What a person wrote stays, even inside that part.
fn with_text(body: &str, text: &str) -> String {
    // GitHub's editor saves a body with CRLF.
    let digest = |text: &str| {
        format!(
            "{:.16}",
            hex::encode(Sha256::digest(text.replace('\r', "").trim()))
        )
    };
    let section = format!("{TEXT_START}{} -->\n\n{text}\n\n{TEXT_END}", digest(text));
    let parts = body.split_once(TEXT_START).and_then(|(before, rest)| {
        let (written, rest) = rest.split_once(" -->")?;
        let (old, after) = rest.split_once(TEXT_END)?;
        Some((before, written, old, after))
    });
    match parts {
        Some((_, written, ..)) if written == digest(text) => body.into(),
        Some((before, written, old, after)) if written == digest(old) => {
            format!("{before}{section}{after}")
        }
        Some((before, _, old, after)) => {
            format!(
                "{before}{section}{after}\n\n<details><summary>An earlier text, with edits</summary>\n{old}\n</details>"
            )
        }
        None if body.trim().is_empty() || is_unmarked_text(body) => section,
        None => format!("{body}\n\n{section}"),
    }
}

/// Stored format 2 has pull requests whose body is pinset's alone, with no markers.
fn is_unmarked_text(body: &str) -> bool {
    let body = body.trim();
    !body.contains('\r')
        && body.starts_with("Each repin is the pinned commit with")
        && body.ends_with("pinset leaves the branch alone.")
}
