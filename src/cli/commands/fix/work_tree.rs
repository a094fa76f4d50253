//! The fix's work tree: filling it, and saving what a person made there before it is overwritten
//! or removed.

use tempfile::TempDir;

use super::session::{OpenMerge, PROPOSED_REF, Session, SessionFile};
use super::tell;
use crate::error::{Error, IoContext, Result};
use crate::git::{UserClone, WorkTree};
use crate::model::CommitId;
use crate::report::FixMessage;

/// The open merge and its work tree, which is filled first if need be.
pub fn open(
    clone: &UserClone,
    file: &SessionFile,
    session: &mut Session,
) -> Result<(OpenMerge, WorkTree)> {
    let mut open = session
        .open
        .clone()
        .ok_or_else(|| Error::bug("no merge is open"))?;
    let (merge, dir) = (open.merge.clone(), &session.work_tree);
    let parents = [merge.start, merge.source.commit()];
    let tree = match WorkTree::open(clone, dir) {
        Some(tree) if open.checked_out.is_some() && tree.is_merging(parents)? => {
            return Ok((open, tree));
        }
        Some(tree) => rescue(clone, session, &tree).map(|()| tree)?,
        None => WorkTree::create(clone, dir, merge.start)?,
    };
    (open.checked_out, open.shown) = (None, false);
    session.open = Some(open.clone());
    file.save(session)?;
    clone.set_ref(PROPOSED_REF, Some(merge.draft))?;
    tree.open_merge(parents, merge.draft, &merge.left)?;
    open.checked_out = Some(tree.tracked_files()?);
    session.open = Some(open.clone());
    file.save(session)?;
    Ok((open, tree))
}

/// Ends the session.
pub fn close(clone: &UserClone, file: &SessionFile, session: &Session) -> Result<()> {
    let tree = WorkTree::open(clone, &session.work_tree);
    if let Some(tree) = &tree {
        rescue(clone, session, tree)?;
        set_ignored_files_aside(clone, session, tree)?;
    }
    if tree.is_some_and(|tree| tree.holds_a_repository()) {
        tell(FixMessage::WorkTreeKept(&session.work_tree))?;
    } else {
        WorkTree::remove(clone, &session.work_tree)?;
    }
    clone.set_ref(PROPOSED_REF, None)?;
    file.remove()
}

/// Such a file may be a note or a patch, but may also be a secret, so it goes into no commit.
fn set_ignored_files_aside(clone: &UserClone, session: &Session, tree: &WorkTree) -> Result<()> {
    let files = tree.loose_ignored_files()?;
    if files.is_empty() {
        return Ok(());
    }
    let action = "keep the work tree's ignored files";
    let folder = TempDir::with_prefix_in("pinset-ignored-", clone.common_dir())
        .doing(action)?
        .keep();
    for file in files
        .iter()
        .filter(|file| session.work_tree.join(file).is_file())
    {
        let copy = folder.join(file);
        std::fs::create_dir_all(copy.parent().unwrap_or(&folder)).doing(action)?;
        std::fs::copy(session.work_tree.join(file), copy).doing(action)?;
    }
    tell(FixMessage::IgnoredFilesMoved(&folder))
}

/// Puts on branches the commits and the files that are there and nowhere else.
pub fn rescue(clone: &UserClone, session: &Session, tree: &WorkTree) -> Result<()> {
    let mut known: Vec<_> = session.commits.iter().map(|done| done.commit).collect();
    let open = session.open.as_ref();
    known.extend(open.iter().flat_map(|open| {
        [
            open.merge.draft,
            open.merge.start,
            open.merge.source.commit(),
        ]
    }));
    let (tracked, head) = (tree.tracked_files()?, tree.repo().resolve("HEAD")?);
    // A checkout that was cut short only lacks files.
    let is_part_of = |whole: String| {
        let changed = [
            "diff-tree",
            "-r",
            "--diff-filter=d",
            &whole,
            &tracked.to_string(),
        ];
        clone
            .run(&changed, "")
            .is_ok_and(|listed| listed.is_empty())
    };
    let is_kept = [
        session.committed_files,
        open.and_then(|open| open.checked_out),
    ]
    .contains(&Some(tracked))
        || known
            .iter()
            .chain(&head)
            .map(CommitId::to_string)
            .any(is_part_of);
    let mut commits = tree.visited_commits()?;
    if !is_kept || !tree.untracked()?.is_empty() {
        let files = tree.all_files()?.to_string();
        commits.insert(
            0,
            tree.commit(&files, head.as_slice(), "Files that a fix left behind\n")?,
        );
    }
    commits
        .into_iter()
        .try_for_each(|commit| keep(clone, commit, &known))
}

/// Gives `commit` a branch, unless a branch, a tag or one of `known` has it.
pub fn keep(clone: &UserClone, commit: CommitId, known: &[CommitId]) -> Result<()> {
    let mut git = [
        "rev-list",
        "--max-count=1",
        &commit.to_string(),
        "--not",
        "--branches",
        "--tags",
        "--remotes",
    ]
    .map(String::from)
    .to_vec();
    git.extend(known.iter().map(CommitId::to_string));
    git.insert(1, "--ignore-missing".into());
    if clone
        .run(&git, "look for commits that no branch has")?
        .is_empty()
    {
        return Ok(());
    }
    let branch = format!("pinset/rescued/{commit:.7}");
    clone.set_ref(&format!("refs/heads/{branch}"), Some(commit))?;
    tell(FixMessage::Rescued(&branch))
}
