//! Carries a pin: puts its mend on a new branch of the fork, with a pull request of its own.
//!
//! Until the set names that pull request, it counts as the home of the original pin.

use super::transport::write_ref;
use super::{ForkState, Landing, Mend, Pushed};
use crate::collect::Source;
use crate::decide::Obstacle;
use crate::error::{Error, ErrorKind, Result};
use crate::git::PushOutcome;
use crate::github::NewPull;
use crate::model::{CarryBranch, Pin, PinSource};
use crate::report::carry_text;

impl ForkState {
    /// Each step may be made twice, so a second call finishes what an interrupted one left.
    pub(super) async fn carry(
        &self,
        source: &Source,
        mend: &Mend,
        reason: &Obstacle,
    ) -> Result<Pushed> {
        let refused = |words| Ok(Pushed::Refused(Obstacle::PushRefused(words)));
        let (fork, Mend { pin, commit, .. }) = (&self.default_branch.repo, mend);
        let branch = CarryBranch::new(pin, *commit).zip(self.pull(pin));
        let (branch, original) =
            branch.ok_or_else(|| Error::bug("only a pull request is carried"))?;
        let footing = self.footing(source, *commit).await?;
        let footing =
            footing.ok_or_else(|| Error::bug("a mend shares no history with upstream"))?;
        let target = match self.base_branch(source, footing).await? {
            Ok(target) => target,
            Err(why) => return refused(why),
        };
        let (branch, remote) = (branch.to_string(), source.fresh_remote().await?);
        let name = format!("refs/heads/{branch}");
        let refs = source.mirror.remote_refs(&remote, fork, &[&name]).await?;
        if refs.get(&name) != Some(commit) {
            match write_ref(source, fork, &name, None, *commit).await? {
                PushOutcome::Pushed => {}
                PushOutcome::Moved => return refused(format!("{branch} is at another commit")),
                PushOutcome::Refused(words) => return refused(words),
            }
        }
        let text = carry_text(
            pin,
            &original.title,
            reason,
            &mend.sources,
            &mend.resolutions,
        )?;
        let pull = NewPull {
            title: &text.title,
            body: &text.body,
            branch: &branch,
            target: &target,
        };
        let number = match source
            .online("pushing")?
            .github
            .create_pull(fork, &pull)
            .await
        {
            Err(error) if error.kind == ErrorKind::Denied => return refused(error.cause),
            created => created?.number,
        };
        Ok(Pushed::Done(Landing {
            base: None,
            carry: Some(Pin {
                repo: fork.clone(),
                source: PinSource::Pull(number),
                ..pin.at(*commit)
            }),
        }))
    }
}
