//! A git-aggregator file as one snapshot that holds another for each list.

mod choice;
mod evaluate;
mod fetched;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Options, PinnedPulls, SetLocation, Snapshot, Source};
use crate::config::Config;
use crate::engine::audit::Entries;
use crate::engine::calls::{Found, Sides};
use crate::engine::{Entry, ForkScripts};
use crate::error::{Error, Result};
use crate::git::{RefQuery, Tip, Tips};
use crate::model::text::quoted;
use crate::model::{Base, FileProblem, Pin, PinSet, SelectedBase, Shallow, TreeId};
use crate::pinfile::aggregator::{Content, ListEntry, ListFile, Variables, is_named};
use crate::report::ReportMeta;
use choice::{Choice, Chosen};
pub(super) use evaluate::evaluate;
use fetched::Fetched;

/// How to read a file of lists.
#[derive(Debug, Clone, Default)]
pub struct ListOptions {
    /// Otherwise all lists, or those that a change touches.
    pub only: Option<String>,
    /// The caller can work on only one list.
    pub needs_one: bool,
    /// These outrank the configuration's. The server has none.
    pub variables: Variables,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lists {
    lists: Vec<ListSnapshot>,
    /// What each repository was asked, and answered.
    followed: Vec<(RefQuery, Tips)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ListSnapshot {
    snapshot: Snapshot,
    kind: ListKind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum ListKind {
    Merges(Option<Shallow>),
    /// Nothing is merged, so the base's history was not fetched.
    BaseOnly(TreeId),
    Broken(FileProblem),
}

pub(super) async fn read(
    source: &Source,
    location: &SetLocation,
    options: &Options,
    sides: Sides,
    meta: ReportMeta,
    started: DateTime<Utc>,
) -> Result<Found<Snapshot>> {
    let choice = match Choice::make(location, options, &sides)? {
        Ok(choice) => choice,
        Err(problem) => return Ok(Err(problem)),
    };
    let is_own = matches!(location, SetLocation::Local { .. });
    let fetched = Fetched::get(source, &choice, options, is_own).await?;

    let empty = Snapshot {
        meta,
        started,
        config: without_what_lists_lack(sides.config),
        options: Options {
            set: None,
            against: None,
            config: None,
            ..options.clone()
        },
        ..Snapshot::default()
    };
    let list = |chosen| snapshot_of(chosen, &choice.file, &fetched, empty.clone());
    let lists = choice.lists.iter().map(list).collect();
    let notes = [sides.not_covered, choice.not_covered, fetched.not_covered];
    Ok(Ok(Snapshot {
        lists: Some(Lists {
            lists,
            followed: fetched.followed,
        }),
        pulls: PinnedPulls::Read(fetched.pulls),
        not_covered: notes.concat(),
        ..empty
    }))
}

/// A list is only merged: nothing is built, mirrored or repinned for it.
fn without_what_lists_lack(config: Config) -> Config {
    Config {
        host: config.host,
        policy: config.policy,
        blame: config.blame,
        accept: config.accept,
        watch: config.watch,
        ..Config::default()
    }
}

fn snapshot_of(
    chosen: &Chosen,
    file: &ListFile,
    fetched: &Fetched,
    mut snapshot: Snapshot,
) -> ListSnapshot {
    snapshot.meta.list = Some(chosen.name.clone());
    snapshot.scripts = ForkScripts::without_resolver();
    let kind = (chosen.content.clone()).and_then(|content| {
        let base = fill_in(&mut snapshot, &content, chosen, file, fetched)?;
        Ok(match chosen.needs_history {
            true => ListKind::Merges(content.shallow),
            false => ListKind::BaseOnly(base.tree),
        })
    });
    ListSnapshot {
        snapshot,
        kind: kind.unwrap_or_else(ListKind::Broken),
    }
}

/// Gives the base.
fn fill_in(
    snapshot: &mut Snapshot,
    content: &Content,
    chosen: &Chosen,
    file: &ListFile,
    fetched: &Fetched,
) -> Found<Tip> {
    let at = |entry, error: Error| file.problem(entry, error.cause, error.hint);
    let tip = |entry| fetched.tip(entry).map_err(|error| at(entry, error));
    let pin = |entry| Ok(ListEntry::pin(entry, tip(entry)?.commit));
    let base_tip = tip(&content.base)?;
    let pins = content.merges.iter().map(pin).collect::<Found<Vec<_>>>()?;
    let tag = content.base.reference.abbreviated().as_str().parse();
    let base = Base {
        tag: tag.map_err(|error| at(&content.base, error))?,
        commit: base_tip.commit,
    };

    let entries = |pins: &[Pin]| {
        let entry = |pin: &Pin| Entry {
            pin: pin.clone(),
            skipped: false,
        };
        pins.iter().map(entry).collect()
    };
    let set = |pins, content: &Content| Entries {
        pins: PinSet {
            path: file.path().into(),
            pins,
            form: content.form.clone(),
        },
        manifest: None,
    };
    (snapshot.entries, snapshot.set) = (entries(&pins), set(pins, content));
    if let Some(before) = &chosen.baseline {
        // An entry that can no longer be had must not fail the change that drops it.
        let pins: Vec<_> = before.merges.iter().filter_map(|it| pin(it).ok()).collect();
        snapshot.baseline_entries = Some(entries(&pins));
        snapshot.baseline = Some(set(pins, before));
    }
    let all_pins = [Some(&snapshot.set), snapshot.baseline.as_ref()];
    let all_pins = all_pins.into_iter().flatten().flat_map(|it| &it.pins.pins);
    let all_pins = Vec::from_iter(all_pins.cloned());
    let own_pulls = (fetched.pulls.iter())
        .filter(|(repo, pull)| all_pins.iter().any(|pin| pin.is_of(repo, pull.number)));
    snapshot.pulls = PinnedPulls::Read(own_pulls.cloned().collect());
    snapshot.not_covered = chosen.not_covered.clone();
    snapshot.meta = ReportMeta {
        upstream: Some(content.base.location.repo.clone()),
        on_github_com: snapshot.meta.on_github_com && content.base.location.elsewhere.is_none(),
        contract_off: true,
        merge_checks_off: true,
        bases: vec![SelectedBase {
            tag: base.tag.clone(),
            commit: base.commit,
            aged: true,
            newest: true,
            after_aged: false,
            published: None,
        }],
        ..snapshot.meta.clone()
    };
    (snapshot.aged, snapshot.bases) = (Some(base.clone()), vec![base]);
    *snapshot = std::mem::take(snapshot).with_distinct_names();
    Ok(base_tip)
}

impl Lists {
    /// Differs whenever a list's report could.
    pub(super) fn fingerprints(&self) -> Result<impl Serialize> {
        let each = self.lists.iter();
        each.map(|list| Ok((list.snapshot.fingerprint()?, &list.kind)))
            .collect::<Result<Vec<_>>>()
    }

    /// Whether every ref still leads where it did.
    pub(super) async fn are_current(&self, source: &Source) -> Result<bool> {
        let queries: Vec<_> = self.followed.iter().map(|(it, _)| it.clone()).collect();
        let now = fetched::follow_all(source, &queries).await?;
        let now = now.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(now.iter().eq(self.followed.iter().map(|(_, tips)| tips)))
    }
}

impl Snapshot {
    /// For a command that works on one list. A set stays as it is.
    pub fn into_one_list(self) -> Result<Self> {
        let Some(Lists { lists, .. }) = self.lists else {
            return Ok(self);
        };
        let [list] = <[_; 1]>::try_from(lists).map_err(|_| name_one(&self.meta.set_path))?;
        let mut snapshot = match list.kind {
            ListKind::Broken(problem) => return Err(problem.into()),
            _ => list.snapshot,
        };
        snapshot.meta.local_flags = self.meta.local_flags;
        Ok(snapshot)
    }

    pub(super) fn find_in_list(&self, text: &str) -> Result<&Entry> {
        let is_meant =
            |it: &&Entry| is_named(&it.pin.repo, &it.pin.source, text, &self.config.host);
        let found: Vec<_> = self.entries.iter().filter(is_meant).collect();
        match found[..] {
            [first, ..] if found.iter().all(|it| it.pin.same_pr(&first.pin)) => Ok(first),
            _ => {
                let names: Vec<_> = self
                    .entries
                    .iter()
                    .map(|it| it.pin.name().to_string())
                    .collect();
                let cause = format!("{} is not one entry of the list", quoted(text));
                Err(Error::input(
                    cause,
                    format!("name one of {}", names.join(", ")),
                ))
            }
        }
    }
}

fn name_one(path: &str) -> Error {
    Error::input(
        format!("this command works on one list of {path}"),
        "name it with --list",
    )
}
