//! What git-aggregator does with a list besides its merges: how deeply it fetches, and what its
//! commands apply.

use super::choice::patch_files;
use super::fetched::{Fetched, cloned_branches, query_for};
use crate::collect::Source;
use crate::engine::audit::{FetchDepths, ListPatch, ListRecipe, PatchBody, UnrunCommand};
use crate::engine::calls::{ContentNeed, SetFiles};
use crate::error::{Error, Result};
use crate::model::{CommitId, Location, PinName, PinSource, RefName, Shallow};
use crate::pinfile::aggregator::{CommandStep, Content, ListEntry, ShellCommand};

pub struct RecipeReader<'a> {
    pub source: &'a Source,
    pub fetched: &'a Fetched,
    pub set: &'a SetFiles,
    pub content: &'a Content,
    /// The commits whose files the patches need.
    pub needs: &'a mut Vec<ContentNeed>,
}

impl RecipeReader<'_> {
    /// `merges` are those of the list that could be fetched.
    pub async fn read(mut self, merges: &[&ListEntry]) -> Result<ListRecipe> {
        let other_series = merges
            .iter()
            .filter_map(|entry| Some((entry.name(), self.other_series(entry)?)));
        let mut recipe = ListRecipe {
            depths: self.depths(merges),
            other_series: other_series.collect(),
            ..ListRecipe::default()
        };
        let mut fetches = Vec::new();
        for command in &self.content.commands {
            match self.patches(command, &mut fetches).await? {
                Some(patches) => recipe.patches.extend(patches),
                None => recipe.unrun.push(UnrunCommand {
                    text: command.text.clone(),
                    line: command.line,
                    is_unaccepted: false,
                }),
            }
        }
        Ok(recipe)
    }

    fn depths(&self, merges: &[&ListEntry]) -> FetchDepths {
        let depth = |shallow| match shallow {
            Some(Shallow::Depth(depth)) => Some(depth),
            _ => None,
        };
        let Content { base, target, .. } = self.content;
        let of_base = target.iter().find(|target| {
            target.location == base.location && target.branch == base.reference.as_str()
        });
        FetchDepths {
            clone: of_base.and_then(|target| depth(target.shallow)),
            base: depth(base.shallow),
            merges: merges.iter().map(|entry| depth(entry.shallow)).collect(),
            pulls_base: !base.is_looked_up,
            base_moves: base.fixed_at().is_none(),
        }
    }

    /// Odoo's series are branches such as `16.0`.
    fn other_series(&self, entry: &ListEntry) -> Option<String> {
        let is_series = |name: &str| {
            name.contains('.') && name.split('.').all(|part| part.parse::<u8>().is_ok())
        };
        let (own, theirs) = (
            self.content.base.origin()?.as_str(),
            &self.fetched.pull(entry)?.base.branch,
        );
        (is_series(own) && is_series(theirs) && own != theirs).then(|| theirs.clone())
    }

    /// `None` if pinset cannot carry the command out. `fetches` are those of the commands so far.
    async fn patches<'c>(
        &mut self,
        command: &'c ShellCommand,
        fetches: &mut Vec<&'c ListEntry>,
    ) -> Result<Option<Vec<ListPatch>>> {
        let Some(steps) = &command.steps else {
            return Ok(None);
        };
        let mut patches = Vec::new();
        for step in steps {
            match step {
                CommandStep::Files(pattern, options) => {
                    let files = patch_files(self.set, pattern);
                    if files.is_empty() {
                        patches.push((
                            named("patch", pattern)?,
                            PatchBody::Missing(format!("there is no file {pattern:.200}")),
                        ));
                    }
                    for file in files {
                        patches.push((
                            named("patch", &file.path)?,
                            PatchBody::File(file.bytes.clone(), options.clone()),
                        ));
                    }
                }
                CommandStep::Download(entry, options) => {
                    let head = self.fetched.tip(self.source, entry).await?.commit;
                    let base = self.fetched.pull(entry).map(|pull| pull.base.sha);
                    if base.is_none() && entry.source().pull().is_some() {
                        return Ok(None);
                    }
                    self.need(&entry.location, head, base);
                    patches.push((
                        entry.name(),
                        PatchBody::Commits {
                            head,
                            base,
                            options: options.clone(),
                        },
                    ));
                }
                CommandStep::Fetch(entry) => {
                    if !entry.fetches_all {
                        self.fetched.tip(self.source, entry).await?;
                    }
                    fetches.push(entry);
                }
                CommandStep::CherryPick(id) => {
                    let Some(body) = self.cherry_pick(id, fetches).await? else {
                        return Ok(None);
                    };
                    patches.push((named("pick", id.abbreviated().as_str())?, body));
                }
            }
        }
        let patch = |(name, body)| ListPatch {
            name,
            body,
            command: command.text.clone(),
            line: command.line,
        };
        Ok(Some(patches.into_iter().map(patch).collect()))
    }

    /// `None` where pinset cannot tell whether git-aggregator has the commit, as after a shallow fetch.
    async fn cherry_pick(
        &mut self,
        id: &RefName,
        fetches: &[&ListEntry],
    ) -> Result<Option<PatchBody>> {
        if id.as_str() == "FETCH_HEAD" {
            let Some(last) = fetches.last().filter(|last| !last.fetches_all) else {
                return Ok(None);
            };
            let commit = self.fetched.tip(self.source, last).await?.commit;
            self.need(&last.location, commit, None);
            return Ok(Some(PatchBody::CherryPick(commit)));
        }
        let content = self.content;
        let whole = content.entries().filter(|entry| entry.shallow.is_none());
        let queries = fetches.iter().copied().chain(whole).map(query_for);
        for query in queries.chain(cloned_branches(content)).collect::<Vec<_>>() {
            if let Some(tip) = self.source.mirror.find_followed(&query, id).await? {
                self.need(&query.location, tip.commit, None);
                return Ok(Some(PatchBody::CherryPick(tip.commit)));
            }
        }
        // A clone of the target fetches a commit that it lacks by its full id.
        let is_known = content.entries().all(|entry| entry.shallow.is_none())
            && content
                .commands
                .iter()
                .all(|command| command.steps.is_some())
            && !(content.target.is_some() && id.is_commit());
        Ok(is_known.then(|| {
            PatchBody::Missing(format!("nothing that the list fetches has the commit {id}"))
        }))
    }

    fn need(&mut self, location: &Location, head: CommitId, base: Option<CommitId>) {
        let tips = [head].into_iter().chain(base);
        self.needs.push(ContentNeed {
            tips: tips.map(|tip| (location.clone(), tip)).collect(),
            reach_back: 1,
        });
    }
}

/// Like `patch:fix.patch`, for a file's path or a commit.
fn named(kind: &str, path: &str) -> Result<PinName> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let plain = name.replace(
        |letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter),
        "_",
    );
    let name = format!("{plain:.60}")
        .parse()
        .or("unnamed".parse())
        .map_err(|error: Error| Error::bug(error.cause))?;
    Ok(PinName {
        owner: kind.into(),
        repo: None,
        source: PinSource::Ref(name),
    })
}
