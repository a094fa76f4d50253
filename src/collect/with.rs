//! Applies other open pull requests' edits to a set, pin by pin.

use super::pins::Pins;
use crate::engine::audit::Entries;
use crate::engine::calls::ReadEdit;
use crate::error::{Error, Result};
use crate::model::{CommitId, FileProblem, PrNumber};
use crate::pinfile::{self, Manifest};

impl Pins<'_> {
    /// `head` is the commit that `set` came from, if it came from one.
    pub(super) async fn apply_edit(
        &self,
        set: &mut Entries,
        number: PrNumber,
        head: Option<CommitId>,
        configured: Option<&str>,
    ) -> Result<()> {
        let source = self.source;
        let github = source.online("--with")?;
        let fork = self.fork.ok_or_else(|| {
            Error::input(
                "--with needs to know the repository",
                "add --repo OWNER/REPO",
            )
        })?;
        let refusal = |why: &str| {
            Error::input(
                format!("#{number} {why}"),
                "name an open pull request that edits the set",
            )
        };
        let pull = github
            .pull(fork, number)
            .await?
            .ok_or_else(|| refusal(&format!("is not a pull request of {fork}")))?;
        if !pull.is_open() {
            return Err(refusal("is not open"));
        }
        let target = github
            .branch_head(fork, &pull.base.branch)
            .await?
            .unwrap_or(pull.base.sha);
        source
            .mirror
            .fetch_all(
                &source.fresh_remote().await?,
                fork,
                &[target, pull.head.sha],
            )
            .await?;
        let read = ReadEdit {
            head: pull.head.sha,
            others: [Some(target), head].into_iter().flatten().collect(),
            configured: configured.map(Into::into),
        };
        let in_other = |problem: FileProblem| {
            let error = Error::from(problem);
            Error::input(format!("in #{number}, {}", error.cause), error.hint)
        };
        let Some([before, after]) = source.engine.ask(read).await?.map_err(in_other)? else {
            return Err(refusal("has no pin file"));
        };
        let (before, after) = (
            self.parse(&before).await?.map_err(in_other)?,
            self.parse(&after).await?.map_err(in_other)?,
        );
        set.pins.pins =
            pinfile::merge_in_order(&before.pins.pins, &set.pins.pins, &after.pins.pins).map_err(
                |error| Error::input(format!("with #{number}, {}", error.cause), error.hint),
            )?;
        if let (Some(ours), Some(before), Some(after)) =
            (&mut set.manifest, before.manifest, after.manifest)
        {
            apply_manifest_edit(ours, &before, after);
        }
        Ok(())
    }
}

/// Without this, each pin that the other pull request adds would fail the audit's coverage rule.
fn apply_manifest_edit(ours: &mut Manifest, before: &Manifest, after: Manifest) {
    ours.features
        .retain(|name, _| after.features.contains_key(name) || !before.features.contains_key(name));
    ours.features
        .extend(after.features.into_iter().filter(|(name, new)| {
            before
                .features
                .get(name)
                .is_none_or(|old| (&old.owner, &old.checks) != (&new.owner, &new.checks))
        }));
    let lists = |entries: &[pinfile::Unchecked], entry: &pinfile::Unchecked| {
        entries.iter().any(|other| other.pin == entry.pin)
    };
    ours.unchecked
        .retain(|entry| lists(&after.unchecked, entry) || !lists(&before.unchecked, entry));
    let added = after
        .unchecked
        .into_iter()
        .filter(|entry| !lists(&before.unchecked, entry) && !lists(&ours.unchecked, entry));
    let added: Vec<_> = added.collect();
    ours.unchecked.extend(added);
}
