//! Which builds a pull request or the alert has asked for, and how far each request has got.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::github::CommentId;
use crate::model::CommitId;
use crate::server::commands::CommandRef;
use crate::server::target::{CheckTarget, CommandTarget};
use crate::store::Records;

/// The latest command of each kind. `Command` writes these.
const COMMANDS: &str = "build-command";
/// `PlanBuilds` writes these.
const PROGRESS: &str = "build-progress";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildCommand {
    Verify,
    Compare,
}

impl BuildCommand {
    fn key(self, target: CommandTarget) -> String {
        match self {
            Self::Verify => format!("{target}/verify"),
            Self::Compare => format!("{target}/compare"),
        }
    }
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The latest command of each kind that was carried out or refused.
    served: Vec<(BuildCommand, CommentId)>,
    /// The keys of the results that jobs are queued for.
    pub queued: BTreeSet<String>,
    /// Why the compile gates have not begun by themselves.
    #[serde(default)]
    pub awaits_approval: bool,
    #[serde(default)]
    pub has_no_builder: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub progress: Progress,
    /// The commands that are not yet served.
    pub waiting: Vec<(BuildCommand, CommandRef)>,
}

impl Ledger {
    pub async fn note(records: &Records, command: BuildCommand, asked: &CommandRef) -> Result<()> {
        let target = asked.target();
        records.put(COMMANDS, &command.key(target), asked).await
    }

    /// A merge group has no `target`, and cannot ask for builds.
    pub async fn load(records: &Records, target: Option<CommandTarget>) -> Result<Self> {
        let Some(target) = target else {
            return Ok(Self::default());
        };
        let progress = records
            .get(PROGRESS, &CheckTarget::from(target).key())
            .await?;
        let progress: Progress = progress.unwrap_or_default();
        let mut waiting = Vec::new();
        for command in [BuildCommand::Verify, BuildCommand::Compare] {
            let asked = records
                .get::<CommandRef>(COMMANDS, &command.key(target))
                .await?;
            let asked = asked.filter(|asked| !progress.served.contains(&(command, asked.comment)));
            waiting.extend(asked.map(|asked| (command, asked)));
        }
        Ok(Self { progress, waiting })
    }

    /// Whether a command for this head is about to be carried out.
    pub fn is_asked(&self, command: BuildCommand, head: Option<CommitId>) -> bool {
        self.waiting
            .iter()
            .any(|(of, asked)| *of == command && Some(asked.head) == head)
    }
}

impl Progress {
    pub fn serve(&mut self, command: BuildCommand, asked: &CommandRef) {
        self.served.retain(|(served, _)| *served != command);
        self.served.push((command, asked.comment));
    }

    pub async fn save(&self, records: &Records, target: CommandTarget) -> Result<()> {
        records
            .put(PROGRESS, &CheckTarget::from(target).key(), self)
            .await
    }
}
