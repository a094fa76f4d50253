//! Acceptances are refs of the fork, so the App and the commands both see them, and they outlive
//! the database. Only someone who may push to the fork can write one.

use super::transport::write_ref;
use crate::collect::Source;
use crate::engine::draft::{ACCEPTANCE_FILE, Acceptance, CommitFiles};
use crate::engine::{Document, Rules};
use crate::error::{Error, Result};
use crate::git::PushOutcome;
use crate::model::{CommitId, RepoName};

/// Followed by the accepted commit. The ref's own commit has no parent, and one file.
const PREFIX: &str = "refs/pinset/accepted/";

/// Those of `commits` that were accepted, each with the commit that records it, which is fetched.
pub(super) async fn find(
    source: &Source,
    fork: &RepoName,
    commits: &[CommitId],
) -> Result<Vec<(CommitId, CommitId)>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let (mirror, remote) = (&source.mirror, source.fresh_remote().await?);
    let refs = mirror
        .remote_refs(&remote, fork, &[&format!("{PREFIX}*")])
        .await?;
    let record = |&commit: &CommitId| Some((commit, *refs.get(&format!("{PREFIX}{commit}"))?));
    let mut found: Vec<_> = commits.iter().filter_map(record).collect();
    let records: Vec<_> = found.iter().map(|(_, record)| *record).collect();
    let absent = mirror.fetch(&remote, fork, &records).await?;
    found.retain(|(_, record)| !absent.contains(record));
    Ok(found)
}

/// An earlier acceptance of a commit stays. Gives GitHub's words if it refuses one.
pub async fn record_acceptances(
    source: &Source,
    fork: &RepoName,
    acceptances: &[Acceptance],
) -> Result<Option<String>> {
    for acceptance in acceptances {
        let file = Document {
            path: ACCEPTANCE_FILE.into(),
            bytes: serde_json::to_vec_pretty(acceptance).map_err(Error::bug)?,
        };
        let writing = CommitFiles {
            parent: None,
            files: vec![file],
            subject: format!("Accept {}", acceptance.commit),
        };
        let (record, scratch) = source.engine.perform(&Rules::default(), writing).await?;
        let (source, name) = (
            source.reading(&scratch),
            format!("{PREFIX}{}", acceptance.commit),
        );
        if let PushOutcome::Refused(words) = write_ref(&source, fork, &name, None, record).await? {
            return Ok(Some(words));
        }
    }
    Ok(None)
}
