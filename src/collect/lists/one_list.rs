//! One list as a snapshot, from what was fetched.

use super::choice::Chosen;
use super::fetched::Fetched;
use super::recipe::RecipeReader;
use super::{ListKind, ListSnapshot};
use crate::collect::{PinnedPulls, Snapshot, Source};
use crate::engine::audit::{Entries, ListPatch, ListRecipe};
use crate::engine::calls::{ContentNeed, Found, SetFiles, Sides};
use crate::engine::{ForkScripts, MixEntry};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Base, CommitId, FileProblem, FormProblem, Pin, PinSet, SelectedBase, Shallow};
use crate::pinfile::aggregator::{Content, ListEntry, ListFile};
use crate::report::ReportMeta;

pub(super) struct ListReader<'a> {
    pub source: &'a Source,
    pub fetched: &'a Fetched,
    pub sides: &'a Sides,
    pub file: &'a ListFile,
    pub chosen: &'a Chosen,
}

impl ListReader<'_> {
    /// `snapshot` has what all lists of the file share.
    pub async fn snapshot(&self, mut snapshot: Snapshot) -> ListSnapshot {
        snapshot.meta.list = Some(self.chosen.name.clone());
        snapshot.meta.set_path = self.file.path().into();
        snapshot.scripts = ForkScripts::without_resolver();
        let broken = |problem| ListSnapshot {
            snapshot: snapshot.clone(),
            kind: ListKind::Broken(problem),
            recipes: Default::default(),
            needs: Vec::new(),
        };
        match &self.chosen.content {
            Ok(content) => self
                .fill_in(snapshot.clone(), content)
                .await
                .unwrap_or_else(broken),
            Err(problem) => broken(problem.clone()),
        }
    }

    fn problem(&self, entry: &ListEntry, error: Error) -> FileProblem {
        self.file.problem(entry, error.cause, error.hint)
    }

    async fn fill_in(&self, mut snapshot: Snapshot, content: &Content) -> Found<ListSnapshot> {
        let at_base = |error| self.problem(&content.base, error);
        let base_tip = self
            .fetched
            .tip(self.source, &content.base)
            .await
            .map_err(at_base)?;
        let base = Base {
            tag: content
                .base
                .reference
                .abbreviated()
                .as_str()
                .parse()
                .map_err(at_base)?,
            commit: base_tip.commit,
        };
        let mut merges = Vec::new();
        for entry in &content.merges {
            let tip = self.fetched.tip(self.source, entry).await;
            merges.push((
                entry,
                tip.map_err(|error| self.problem(entry, error))?.commit,
            ));
        }
        let (mut needs, mut recipes) = (Vec::new(), <[ListRecipe; 2]>::default());
        let side = self
            .side(content, &self.sides.set, &merges, &mut needs)
            .await;
        (snapshot.set, recipes[0]) = side.map_err(at_base)?;
        snapshot.entries = entries(&snapshot.set);

        if let Some((before, set)) = self
            .chosen
            .baseline
            .as_ref()
            .zip(self.sides.baseline.as_ref())
        {
            // An entry that can no longer be had must not fail the change that drops it.
            let mut old = Vec::new();
            for entry in &before.merges {
                old.extend(
                    self.fetched
                        .tip(self.source, entry)
                        .await
                        .map(|tip| (entry, tip.commit)),
                );
            }
            if let Ok((set, recipe)) = self.side(before, set, &old, &mut needs).await {
                (snapshot.baseline_entries, snapshot.baseline, recipes[1]) =
                    (Some(entries(&set)), Some(set), recipe);
                merges.extend(old);
            }
        }
        for command in recipes[0]
            .unrun
            .iter_mut()
            .filter(|_| self.sides.baseline.is_some())
        {
            let accepted = self.sides.config.lists.accept_commands.iter();
            let mut known = accepted.chain(&self.chosen.earlier_commands);
            command.is_unaccepted = !known.any(|known| known.trim() == command.text);
        }

        let is_listed = |(repo, pull): &&(_, crate::github::Pull)| {
            merges
                .iter()
                .any(|(entry, commit)| entry.pin(*commit).is_of(repo, pull.number))
        };
        snapshot.pulls = PinnedPulls::Read(
            self.fetched
                .pulls
                .iter()
                .filter(is_listed)
                .cloned()
                .collect(),
        );
        let shallow = content.entries().filter_map(|entry| entry.shallow).min();
        snapshot.not_covered = self.chosen.not_covered.clone();
        if shallow == Some(Shallow::Otherwise) && !content.merges.is_empty() {
            snapshot.not_covered.push(
                "Whether `shallow-since` or `shallow-exclude` leaves git enough history to merge."
                    .into(),
            );
        }
        snapshot.meta = about(snapshot.meta, content, &base);
        let kind = if self.chosen.needs_history {
            let has_patches = recipes.iter().any(|recipe| !recipe.patches.is_empty());
            let tips = [(&content.base, base.commit)].into_iter().chain(merges);
            needs.insert(
                0,
                ContentNeed {
                    tips: tips
                        .map(|(entry, commit)| (entry.location.clone(), commit))
                        .collect(),
                    reach_back: if has_patches {
                        ListPatch::BLAME_COMMITS
                    } else {
                        0
                    },
                },
            );
            ListKind::Merges(shallow)
        } else {
            ListKind::BaseOnly(base_tip.tree)
        };
        (snapshot.aged, snapshot.bases) = (Some(base.clone()), vec![base]);
        Ok(ListSnapshot {
            snapshot: snapshot.with_distinct_names(),
            kind,
            recipes,
            needs,
        })
    }

    /// The list itself, or its baseline.
    async fn side(
        &self,
        content: &Content,
        set: &SetFiles,
        merges: &[(&ListEntry, CommitId)],
        needs: &mut Vec<ContentNeed>,
    ) -> Result<(Entries, ListRecipe)> {
        let pins: Vec<Pin> = merges
            .iter()
            .map(|(entry, commit)| entry.pin(*commit))
            .collect();
        let mut form = content.form.clone();
        if let Some(target) = &content.target
            && let Some(error) = self.fetched.failure(&target.location)
        {
            if !self.chosen.needs_history
                || !matches!(error.kind, ErrorKind::Input | ErrorKind::Denied)
            {
                return Err(error.clone());
            }
            let message = format!(
                "git-aggregator cannot clone the target remote: {}",
                error.cause
            );
            form.push(FormProblem {
                pin: None,
                line: target.line,
                message,
                fix: error.hint.clone(),
            });
        }
        let reader = RecipeReader {
            source: self.source,
            fetched: self.fetched,
            set,
            content,
            needs,
        };
        let recipe = reader
            .read(&Vec::from_iter(merges.iter().map(|(entry, _)| *entry)))
            .await?;
        let pins = PinSet {
            path: self.file.path().into(),
            pins,
            form,
        };
        Ok((
            Entries {
                pins,
                manifest: None,
            },
            recipe,
        ))
    }
}

fn entries(set: &Entries) -> Vec<MixEntry> {
    let entry = |pin: &Pin| MixEntry {
        pin: pin.clone(),
        skipped: false,
    };
    set.pins.pins.iter().map(entry).collect()
}

fn about(shared: ReportMeta, content: &Content, base: &Base) -> ReportMeta {
    ReportMeta {
        upstream: Some(content.base.location.repo.clone()),
        on_github_com: shared.on_github_com && content.base.location.elsewhere.is_none(),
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
        ..shared
    }
}
