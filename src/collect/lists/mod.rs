//! A git-aggregator file as one snapshot that holds another for each list.

mod choice;
mod contents;
mod evaluate;
mod fetched;
mod one_list;
mod recipe;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Options, PinnedPulls, SetLocation, Snapshot, Source};
use crate::config::Config;
use crate::engine::MixEntry;
use crate::engine::audit::ListRecipe;
use crate::engine::calls::{ContentNeed, Found, Sides};
use crate::error::{Error, Result};
use crate::git::{RefQuery, Tips};
use crate::model::text::quoted;
use crate::model::{FileProblem, Shallow, TreeId};
use crate::pinfile::aggregator::is_named;
use crate::report::ReportMeta;
use choice::Choice;
pub(super) use evaluate::evaluate;
use fetched::Fetched;
use one_list::ListReader;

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
    /// Its own, and its baseline's.
    #[serde(default)]
    recipes: [ListRecipe; 2],
    #[serde(default)]
    needs: Vec<ContentNeed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum ListKind {
    /// With its least depth.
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
    started: Timestamp,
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
        config: without_what_lists_lack(sides.config.clone()),
        options: Options {
            set: None,
            against: None,
            config: None,
            ..options.clone()
        },
        ..Snapshot::default()
    };
    let mut lists = Vec::new();
    for chosen in &choice.lists {
        let reader = ListReader {
            source,
            fetched: &fetched,
            sides: &sides,
            file: &choice.files[chosen.file],
            chosen,
        };
        lists.push(reader.snapshot(empty.clone()).await);
    }
    let needs: Vec<_> = lists.iter().flat_map(|list| list.needs.clone()).collect();
    if options
        .lists
        .as_ref()
        .is_some_and(|wanted| wanted.needs_one)
    {
        contents::fetch_whole(source, &needs).await?;
    }
    for (location, error) in contents::fetch(source, &needs).await? {
        if !fetched.is_final(&error) {
            return Err(error);
        }
        for (list, chosen) in lists.iter_mut().zip(&choice.lists) {
            let is_hit = list
                .needs
                .iter()
                .flat_map(|need| &need.tips)
                .any(|(needed, _)| *needed == location);
            if let Some(base) = chosen.base().filter(|_| is_hit) {
                list.kind = ListKind::Broken(choice.files[chosen.file].problem(
                    base,
                    error.cause.clone(),
                    &error.hint,
                ));
            }
        }
    }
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

impl Lists {
    /// Differs whenever a list's report could.
    pub(super) fn fingerprints(&self) -> Result<impl Serialize> {
        let each = self.lists.iter();
        each.map(|list| Ok((list.snapshot.fingerprint()?, &list.kind, &list.recipes)))
            .collect::<Result<Vec<_>>>()
    }

    /// Whether every ref still leads where it did.
    pub(super) async fn are_current(&self, source: &Source) -> Result<bool> {
        let queries: Vec<_> = self
            .followed
            .iter()
            .map(|(query, _)| query.clone())
            .collect();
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

    pub(super) fn find_in_list(&self, text: &str) -> Result<&MixEntry> {
        let is_meant = |entry: &&MixEntry| {
            is_named(&entry.pin.repo, &entry.pin.source, text, &self.config.host)
        };
        let found: Vec<_> = self.entries.iter().filter(is_meant).collect();
        match found[..] {
            [first, ..] if found.iter().all(|entry| entry.pin.same_pr(&first.pin)) => Ok(first),
            _ => {
                let names: Vec<_> = self
                    .entries
                    .iter()
                    .map(|entry| entry.pin.name().to_string())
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
