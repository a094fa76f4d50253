//! What is known of units that were checked before, by all that their results depend on.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::diagnostics::Diagnostic;
use super::sources::Sources;
use super::unit::{Unit, in_checkout};
use crate::builds::BuildPlan;
use crate::engine::Memo;
use crate::error::{Error, Result};
use crate::model::CommitId;

const MAX_BYTES: u64 = 256 << 20;
/// For each command, so that neighbouring tags and a bisection don't displace each other.
const VERSIONS_KEPT: usize = 12;

#[derive(Serialize, Deserialize)]
struct Version {
    /// As the compiler listed them.
    files: Vec<String>,
    digest: [u8; 32],
    errors: Vec<Diagnostic>,
}

pub struct UnitResults {
    memo: Memo,
    /// The pins of a change that nobody has merged. Its code configures the tree and so could forge
    /// any result, which therefore only the same pins read.
    unaccepted: Option<Vec<CommitId>>,
}

/// All that a unit's result depends on, besides the files that it reads.
#[derive(Serialize)]
pub struct Question<'a> {
    pub unit: &'a Unit,
    /// Stands for the compiler and its environment.
    pub toolchain: &'a str,
}

impl UnitResults {
    pub fn open(dir: &Path, plan: &BuildPlan) -> Result<Self> {
        let commits = plan.pins.iter().map(|pin| pin.commit);
        let is_change =
            plan.target.is_some() || plan.fork.commits.is_some_and(|at| at.target.is_some());
        Ok(Self {
            memo: Memo::on_disk(&dir.join("units"), MAX_BYTES)?,
            unaccepted: is_change.then(|| commits.collect()),
        })
    }

    pub fn find(&self, question: &Question, sources: &Sources) -> Result<Option<Vec<Diagnostic>>> {
        for owner in [self.unaccepted.as_ref(), None] {
            let mut versions = self.versions(question, owner)?.into_iter();
            let holds =
                |known: &Version| known.digest == digest(question.unit, &known.files, sources);
            if let Some(known) = versions.find(holds) {
                return Ok(Some(known.errors));
            }
        }
        Ok(None)
    }

    /// `rule` is the compiler's list of what it read, as a rule for make. With none, nothing is kept.
    pub fn keep(
        &self,
        question: &Question,
        sources: &Sources,
        rule: &str,
        errors: &[Diagnostic],
    ) -> Result<()> {
        let listed = rule
            .split_once(": ")
            .map(|(_, files)| files.replace("\\\n", " "));
        let Some(files) = listed.as_deref().and_then(shlex::split) else {
            return Ok(());
        };
        let owner = self.unaccepted.as_ref();
        let mut versions = self.versions(question, owner)?;
        let (digest, errors) = (digest(question.unit, &files, sources), errors.to_vec());
        versions.insert(
            0,
            Version {
                files,
                digest,
                errors,
            },
        );
        versions.truncate(VERSIONS_KEPT);
        self.memo.save(&self.key(question, owner)?, &versions);
        Ok(())
    }

    fn versions(&self, question: &Question, owner: Option<&Vec<CommitId>>) -> Result<Vec<Version>> {
        Ok(self
            .memo
            .load(&self.key(question, owner)?)
            .unwrap_or_default())
    }

    fn key(&self, question: &Question, owner: Option<&Vec<CommitId>>) -> Result<[u8; 32]> {
        let key = self.memo.key("unit", &(question, owner))?;
        key.ok_or_else(|| Error::bug("a memo on disk has no keys"))
    }
}

impl Drop for UnitResults {
    fn drop(&mut self) {
        self.memo.disk().inspect(|disk| disk.keep_in_bounds());
    }
}

/// A file of the tree counts by its content, and one of the machine's by its size and date. Any
/// other file of the same name counts too, since a new one may be found first.
fn digest(unit: &Unit, files: &[String], sources: &Sources) -> [u8; 32] {
    let mut digest = Sha256::new();
    for file in files {
        match in_checkout(&unit.directory, file) {
            Some(path) => {
                digest.update(sources.digest(&path).unwrap_or_default());
                digest.update(sources.probed_by(&path).join("\0"));
            }
            None => digest.update(sources.stamp(file)),
        }
        digest.update(sources.namesakes(file).join("\0") + "\n");
    }
    digest.finalize().into()
}
