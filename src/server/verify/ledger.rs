//! Which builds a pull request has asked for, and how far each request has got.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::builds::digest;
use crate::error::Result;
use crate::github::{CheckOutput, CommentId};
use crate::model::{CommitId, PrNumber};
use crate::server::check::Head;
use crate::server::command::Asked;
use crate::server::work::Work;

/// The latest command of each kind. Only commands write these.
const COMMANDS: &str = "build-command";
/// Only the subject's check writes these.
const PROGRESS: &str = "build-progress";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Verify,
    Compare,
}

impl Kind {
    fn key(self, pr: PrNumber) -> String {
        match self {
            Self::Verify => format!("{pr}/verify"),
            Self::Compare => format!("{pr}/compare"),
        }
    }
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Progress {
    /// The latest command of each kind that was carried out or refused.
    served: Vec<(Kind, CommentId)>,
    queued: BTreeSet<String>,
    /// A digest of what the check last said.
    published: String,
}

pub struct Ledger {
    /// The keys of the results that jobs are queued for.
    pub queued: BTreeSet<String>,
    key: String,
    head: CommitId,
    commands: Vec<(Kind, Asked)>,
    served: Vec<(Kind, CommentId)>,
    published: String,
    saved: Progress,
}

impl Ledger {
    pub async fn note(work: &Work, kind: Kind, asked: &Asked) -> Result<()> {
        work.records()
            .put(COMMANDS, &kind.key(asked.pr), asked)
            .await
    }

    pub async fn load(work: &Work, head: &Head) -> Result<Self> {
        let (records, key) = (work.records(), head.subject.key());
        let saved: Progress = records.get(PROGRESS, &key).await?.unwrap_or_default();
        let mut commands = Vec::new();
        if let Some(pr) = head.pr() {
            for kind in [Kind::Verify, Kind::Compare] {
                let asked = records.get::<Asked>(COMMANDS, &kind.key(pr)).await?;
                let open = asked.filter(|asked| !saved.served.contains(&(kind, asked.comment)));
                commands.extend(open.map(|asked| (kind, asked)));
            }
        }
        let Progress {
            served,
            queued,
            published,
        } = saved.clone();
        Ok(Self {
            queued,
            key,
            head: head.commit,
            commands,
            served,
            published,
            saved,
        })
    }

    pub async fn save(&mut self, work: &Work) -> Result<()> {
        let progress = Progress {
            served: self.served.clone(),
            queued: self.queued.clone(),
            published: self.published.clone(),
        };
        if progress != self.saved {
            work.records().put(PROGRESS, &self.key, &progress).await?;
            self.saved = progress;
        }
        Ok(())
    }

    /// Whether a command for this head is about to be carried out.
    pub fn is_asked(&self, kind: Kind) -> bool {
        self.commands
            .iter()
            .any(|(of, asked)| *of == kind && asked.head == self.head)
    }

    /// The commands not yet served, which from now on count as served.
    pub fn take_commands(&mut self) -> Vec<(Kind, Asked)> {
        for (kind, asked) in &self.commands {
            self.served.retain(|(served, _)| served != kind);
            self.served.push((*kind, asked.comment));
        }
        std::mem::take(&mut self.commands)
    }

    /// Whether the check has not said this before. From now on it has.
    pub fn is_news(&mut self, output: &CheckOutput) -> Result<bool> {
        let said = digest(&(&output.title, &output.summary))?;
        Ok(std::mem::replace(&mut self.published, said) != self.published)
    }
}
