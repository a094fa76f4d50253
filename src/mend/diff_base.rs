//! Moves the base of a repinned pull request, so that its diff stays its own work.

use super::ForkState;
use super::transport::write_ref;
use crate::collect::Source;
use crate::decide::BaseMove;
use crate::engine::draft::ChoosingBase;
use crate::error::{ErrorKind, Result};
use crate::git::PushOutcome;
use crate::model::{CommitId, Pin};

/// The fork's branches that pinset makes for pull requests to target.
const PREFIX: &str = "pinset/base/";

impl ForkState {
    /// `head` is on the branch of `pin`, and has `merged` merged in. Only the fork's own pull
    /// requests are changed, and the old target is left where it is, since it may be anyone's.
    pub(super) async fn move_base(
        &self,
        source: &Source,
        pin: &Pin,
        head: CommitId,
        merged: &[CommitId],
    ) -> Result<Option<BaseMove>> {
        let fork = &self.default_branch.repo;
        let Some(pull) = self
            .pull(pin)
            .filter(|pull| (pin.repo == *fork || self.carry_of(pin).is_some()) && pull.is_open())
        else {
            return Ok(None);
        };
        // The target may be a parent's branch that was just pushed, which the API is slow to show.
        let (remote, mirror) = (source.fresh_remote().await?, &source.mirror);
        let old = format!("refs/heads/{}", pull.base.branch);
        let refs = mirror.remote_refs(&remote, fork, &[&old]).await?;
        let target = refs.get(&old).copied().unwrap_or(pull.base.sha);
        mirror.fetch_all(&remote, fork, &[target]).await?;

        let pinned = self.listed.iter().filter(|listed| listed.same_pr(pin));
        let choosing = ChoosingBase {
            head,
            target,
            merged: merged.into(),
            pinned: pinned.chain([pin]).map(|pin| pin.commit).collect(),
        };
        let Some(base) = source.engine.ask(choosing).await? else {
            let is_moved = pull.base.branch.starts_with(PREFIX);
            return Ok(is_moved.then(|| BaseMove::Moved(pull.base.branch.clone())));
        };
        let failed = |why: String| Ok(Some(BaseMove::Failed(why)));
        if pull.is_in_a_stack() {
            return failed("GitHub keeps the base of a pull request that is in a stack".into());
        }

        let branch = match self.base_branch(source, base).await? {
            Ok(branch) => branch,
            Err(why) => return failed(why),
        };
        match source
            .online("pushing")?
            .github
            .retarget_pull(fork, pull.number, &branch)
            .await
        {
            Ok(()) => Ok(Some(BaseMove::Moved(branch))),
            Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
                failed(error.cause)
            }
            Err(error) => Err(error),
        }
    }

    /// A branch of the fork that stands at `base`, made if need be; or why there can be none.
    pub(super) async fn base_branch(
        &self,
        source: &Source,
        base: CommitId,
    ) -> Result<Result<String, String>> {
        let (fork, remote) = (&self.default_branch.repo, source.fresh_remote().await?);
        let own = format!("refs/heads/{PREFIX}*");
        let refs = source.mirror.remote_refs(&remote, fork, &[&own]).await?;
        let tag = self.tags.candidates.iter().rfind(|tag| tag.commit == base);
        let names = tag
            .map(|tag| tag.tag.to_string())
            .into_iter()
            .chain([format!("{base:.10}")]);
        let usable = names
            .map(|name| format!("refs/heads/{PREFIX}{name}"))
            .find(|name| {
                git2::Reference::is_valid_name(name) && refs.get(name).is_none_or(|at| *at == base)
            });
        let Some(name) = usable else {
            return Ok(Err(format!("{PREFIX}{base:.10} is at another commit")));
        };
        if !refs.contains_key(&name) {
            match write_ref(source, fork, &name, None, base).await? {
                PushOutcome::Pushed => {}
                PushOutcome::Moved => return Ok(Err(format!("{name} appeared meanwhile"))),
                PushOutcome::Refused(words) => {
                    return Ok(Err(format!("GitHub refused {name}: {words}")));
                }
            }
        }
        Ok(Ok(name.trim_start_matches("refs/heads/").into()))
    }
}
