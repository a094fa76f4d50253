//! All that a verdict depends on, fetched and fixed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Options;
use super::lists::Lists;
use crate::build_id::SOURCE_ID;
use crate::config::Config;
use crate::engine::audit::{Entries, PullFacts, PullState};
use crate::engine::calls::ForkIds;
use crate::engine::{ForkScripts, KnownTag, MixEntry, ModelledEdit, Rules, audit};
use crate::error::{Error, Result};
use crate::github::Pull;
use crate::model::{Base, Candidate, CommitId, Pin, RepoName};
use crate::pinfile::{Format, PIN_FILE_NAME, PinLookup, PullLink};
use crate::report::ReportMeta;

/// It is stored with its run, so a new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub meta: ReportMeta,
    pub options: Options,
    /// The configuration that judges the set.
    pub config: Config,
    pub set: Entries,
    /// The pins of `set`, as the merge loop meets them.
    pub entries: Vec<MixEntry>,
    pub baseline: Option<Entries>,
    /// `None` also where the baseline was read but cannot be fetched.
    pub baseline_entries: Option<Vec<MixEntry>>,
    /// What to merge onto, in the order asked for.
    pub bases: Vec<Base>,
    pub aged: Option<Base>,
    /// Oldest first.
    pub candidates: Vec<Candidate>,
    /// Not stored: there can be thousands, and only the evaluation needs them.
    #[serde(skip)]
    pub known_tags: Vec<KnownTag>,
    /// The head of upstream's default branch; read only for an audit with the network.
    pub tip: Option<CommitId>,
    pub pulls: PinnedPulls,
    /// `None` allows any repository.
    pub allowed: Option<Vec<RepoName>>,
    #[serde(default)]
    pub fork_ids: ForkIds,
    #[serde(default)]
    pub scripts: ForkScripts,
    pub scripts_changed: Vec<ModelledEdit>,
    pub not_covered: Vec<String>,
    pub(super) started: Timestamp,
    /// For a git-aggregator file. It then has no pins or bases of its own. Read it through `contents`.
    #[serde(default)]
    pub(super) lists: Option<Lists>,
}

/// What a snapshot holds.
pub enum Contents<'a> {
    /// The pins of a `pr-set.json`.
    Set,
    /// The entries of one list.
    List,
    /// A snapshot for each list of a git-aggregator file.
    Lists(&'a Lists),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum PinnedPulls {
    /// Those that exist: all for an audit, otherwise the optional ones.
    Read(Vec<(RepoName, Pull)>),
    #[default]
    Offline,
}

impl PinnedPulls {
    pub fn known(&self) -> &[(RepoName, Pull)] {
        match self {
            Self::Read(pulls) => pulls,
            Self::Offline => &[],
        }
    }
}

impl Snapshot {
    pub fn contents(&self) -> Contents<'_> {
        match (&self.lists, &self.meta.list) {
            (Some(lists), _) => Contents::Lists(lists),
            (None, Some(_)) => Contents::List,
            (None, None) => Contents::Set,
        }
    }

    /// Differs whenever the report could. Upstream's tip and the pull requests' bases move all day
    /// without bearing on a verdict, so they are left out.
    pub fn fingerprint(&self) -> Result<String> {
        let pulls: Vec<_> = self
            .pull_facts()
            .into_iter()
            .flatten()
            .map(|pull| (pull.repo, pull.number, pull.state, pull.head))
            .collect();
        let all = (
            SOURCE_ID,
            (&self.meta, &self.config, &self.allowed, &self.aged),
            (
                &self.set,
                &self.entries,
                &self.baseline,
                &self.baseline_entries,
            ),
            (self.options.sim, self.options.audit, self.options.blame),
            (pulls, &self.not_covered),
            (&self.scripts, &self.scripts_changed),
            self.lists.as_ref().map(Lists::fingerprints).transpose()?,
        );
        Ok(hex::encode(Sha256::digest(
            serde_json::to_vec(&all).map_err(Error::bug)?,
        )))
    }

    pub(super) fn with_distinct_names(mut self) -> Self {
        let sets = [&mut self.set].into_iter().chain(&mut self.baseline);
        let entries = self
            .entries
            .iter_mut()
            .chain(self.baseline_entries.iter_mut().flatten());
        let pins = sets.flat_map(|set| &mut set.pins.pins);
        Pin::mark_namesakes(pins.chain(entries.map(|entry| &mut entry.pin)).collect());
        self
    }

    pub fn rules(&self) -> Rules {
        let configured = self
            .config
            .set
            .as_deref()
            .and_then(|path| path.rsplit('/').next());
        Rules {
            contract: self.config.contract.clone(),
            checks: self.config.checks.clone(),
            pin_file_name: configured.unwrap_or(PIN_FILE_NAME).into(),
            scripts: self.scripts.clone(),
            default_conflict_style: !self.is_pr_set(),
        }
    }

    pub fn is_pr_set(&self) -> bool {
        matches!(self.contents(), Contents::Set)
    }

    pub fn require_pr_set(&self) -> Result<()> {
        match self.contents() {
            Contents::Lists(_) => Err(Format::only_for_pr_set(&self.meta.set_path).into()),
            Contents::Set | Contents::List => Ok(()),
        }
    }

    /// An error if a pin was left out for its repository: the mix is then not the set's.
    pub fn require_whole_set(&self) -> Result<()> {
        self.require_pr_set()?;
        let allows = |pin: &Pin| audit::allows(self.allowed.as_deref(), &pin.repo);
        match self.set.pins.pins.iter().find(|pin| !allows(pin)) {
            None => Ok(()),
            Some(pin) => Err(Error::input(
                format!(
                    "{}:{}: {} is not on the allow list, so the set cannot be built",
                    self.set.pins.path, pin.line, pin.repo
                ),
                format!("drop {}, or add its repository to `allow`", pin.name()),
            )),
        }
    }

    /// The entry that a person means by `text`, such as `#70`.
    pub fn find(&self, text: &str) -> Result<&MixEntry> {
        match self.contents() {
            Contents::Set => self.find_in_set(text),
            Contents::List | Contents::Lists(_) => self.find_in_list(text),
        }
    }

    fn find_in_set(&self, text: &str) -> Result<&MixEntry> {
        let lookup = PinLookup {
            links: self
                .entries
                .iter()
                .filter_map(|entry| PullLink::of(&entry.pin))
                .collect(),
            host: &self.config.host,
            fork: self.meta.repo.as_ref(),
        };
        let (index, _) = lookup.find(text)?;
        self.entries
            .get(index)
            .ok_or_else(|| Error::bug("a pin was found outside the set"))
    }

    pub fn audit_facts(&self) -> Result<audit::Facts> {
        let aged = self
            .aged
            .as_ref()
            .or(self.bases.first())
            .ok_or_else(|| Error::bug("there is no tag to audit against"))?;
        Ok(audit::Facts {
            set: self.set.clone(),
            baseline: self.baseline.clone(),
            allowed: self.allowed.clone(),
            configured_allow: self.config.allow.clone(),
            upstream: self.meta.upstream.clone(),
            aged: aged.clone(),
            tags: self
                .candidates
                .iter()
                .map(|candidate| candidate.base.clone())
                .collect(),
            tip: self.tip,
            pulls: self.pull_facts().filter(|_| self.options.reads_all_pulls()),
            scripts_changed: self
                .scripts_changed
                .iter()
                .map(|edit| edit.path.clone())
                .collect(),
            accept: self.config.accept.clone(),
        })
    }

    fn pull_facts(&self) -> Option<Vec<PullFacts>> {
        let facts = |(repo, pull): &(RepoName, Pull)| PullFacts {
            repo: repo.clone(),
            number: pull.number,
            state: match (pull.is_open(), pull.is_merged()) {
                (true, _) => PullState::Open,
                (false, true) => PullState::Merged(pull.merge_commit()),
                (false, false) => PullState::Closed,
            },
            head: pull.head.sha,
            base: pull.base.sha,
            carry: pull.carry(repo),
        };
        match &self.pulls {
            PinnedPulls::Read(pulls) => Some(pulls.iter().map(facts).collect()),
            PinnedPulls::Offline => None,
        }
    }
}
