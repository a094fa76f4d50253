//! Which branches pinset may push to, the pushes themselves, and the bases of their pull requests.

use std::path::PathBuf;

use crate::collect::{Snapshot, Source};
use crate::engine::repin::{BaseMove, Branch, ChoosingBase, Reason};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Push, PushOutcome};
use crate::github::redact;
use crate::model::{CommitId, Pin, RepoName};

/// The fork's branches that pinset makes for pull requests to target.
const BASE_PREFIX: &str = "pinset/base/";

pub(super) fn fork(snapshot: &Snapshot) -> Result<&RepoName> {
    snapshot.meta.repo.as_ref().ok_or_else(|| {
        let cause = "the clone's origin is not a GitHub repository";
        Error::input(cause, "name the fork with --repo OWNER/REPO")
    })
}

/// The branches of a set's pull requests.
pub struct Branches<'a> {
    source: &'a Source,
    /// It must have been collected for an audit, so that it holds every pull request.
    snapshot: &'a Snapshot,
    fork: RepoName,
    default_branch: String,
}

impl<'a> Branches<'a> {
    pub async fn read(source: &'a Source, snapshot: &'a Snapshot) -> Result<Self> {
        let online = source.online("pushing")?;
        let fork = online.repository(fork(snapshot)?).await?;
        Ok(Self {
            source,
            snapshot,
            fork: fork.name,
            default_branch: fork.default_branch,
        })
    }

    /// The branch of `pin`, if the configuration lets pinset push to it.
    pub fn of(&self, pin: &Pin) -> Result<Branch, Reason> {
        let pull = self.snapshot.pull(pin).filter(|pull| pull.is_open());
        let head = &pull.ok_or(Reason::NoBranch)?.head;
        let repo = head.repo.as_ref().ok_or(Reason::NoBranch)?.name.clone();
        let is_owner = |owner: &str| owner.eq_ignore_ascii_case(repo.owner());
        let ours = match self.snapshot.config.repin.owners.as_slice() {
            [] => is_owner(self.fork.owner()),
            owners => owners.iter().any(|owner| is_owner(owner)),
        };
        if !ours {
            return Err(Reason::StrangersBranch(repo));
        }
        if repo == self.fork && head.branch == self.default_branch {
            return Err(Reason::DefaultBranch);
        }
        Ok(Branch {
            repo,
            name: head.branch.clone(),
            head: head.sha,
        })
    }

    /// Fast-forwards the branch of `pin` to `to`, which may lie in `objects`. Then sees to the
    /// pull request's base; `parents` are the commits of the pins that `to` may contain. A second
    /// call finishes what an interrupted one left.
    pub async fn advance(
        &self,
        pin: &Pin,
        to: CommitId,
        parents: &[CommitId],
        objects: &[PathBuf],
    ) -> Result<Result<Option<BaseMove>, Reason>> {
        let branch = match self.of(pin) {
            Ok(branch) => branch,
            Err(reason) => return Ok(Err(reason)),
        };
        if let Some(reason) = self.fast_forward(&branch, to, objects).await? {
            return Ok(Err(reason));
        }
        Ok(Ok(match self.move_base(pin, to, parents, objects).await {
            Ok(branch) => branch.map(BaseMove::Moved),
            Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
                Some(BaseMove::Failed(error.cause))
            }
            Err(error) => return Err(error),
        }))
    }

    async fn fast_forward(
        &self,
        branch: &Branch,
        to: CommitId,
        objects: &[PathBuf],
    ) -> Result<Option<Reason>> {
        let mirror = &self.source.mirror;
        if to == branch.head {
            return Ok(None);
        }
        // The lease below would let any move through, so the fast-forward is proven here.
        if !mirror.descends(to, branch.head, objects).await? {
            return Ok(Some(Reason::HeadMoved));
        }
        self.source.say(format!("Pushing to {}", branch.repo));
        let push = Push {
            commit: to,
            to: &format!("refs/heads/{}", branch.name),
            expected: Some(branch.head),
            objects,
        };
        let remote = self.source.fresh_remote().await?;
        Ok(match mirror.push(&remote, &branch.repo, &push).await? {
            PushOutcome::Pushed => None,
            PushOutcome::Moved => Some(Reason::HeadMoved),
            PushOutcome::Refused(words) => Some(Reason::PushRefused(redact(&words).into())),
        })
    }

    /// Makes one of the fork's own pull requests target a new branch, so that its diff stays its
    /// own work. The old target is left where it is, since it may be anyone's. Gives the target if
    /// it is one of pinset's.
    async fn move_base(
        &self,
        pin: &Pin,
        head: CommitId,
        parents: &[CommitId],
        objects: &[PathBuf],
    ) -> Result<Option<String>> {
        let Self { source, fork, .. } = self;
        let Some(pull) = self.snapshot.pull(pin).filter(|_| pin.repo == *fork) else {
            return Ok(None);
        };
        // The target may be a parent's branch that was just pushed, which the API is slow to show.
        let (remote, mirror) = (source.fresh_remote().await?, &source.mirror);
        let old = format!("refs/heads/{}", pull.base.branch);
        let own = format!("refs/heads/{BASE_PREFIX}*");
        let refs = mirror.remote_refs(&remote, fork, &[&old, &own]).await?;
        let target = refs.get(&old).copied().unwrap_or(pull.base.sha);
        mirror.fetch_all(&remote, fork, &[target]).await?;

        let tags = &self.snapshot.bases;
        let choosing = ChoosingBase {
            head,
            target,
            candidates: (tags.iter().map(|tag| tag.commit).chain(parents.to_vec())).collect(),
        };
        let mut engine = source.engine.clone();
        engine.object_dirs.extend_from_slice(objects);
        let Some(base) = engine.ask(choosing).await? else {
            return Ok(Some(pull.base.branch.clone()).filter(|name| name.starts_with(BASE_PREFIX)));
        };

        let tag = tags.iter().find(|tag| tag.commit == base);
        let names = (tag.map(|tag| tag.tag.to_string()).into_iter())
            .chain([format!("{base:.10}")])
            .map(|name| format!("refs/heads/{BASE_PREFIX}{name}"));
        let mut usable = names.filter(|name| {
            git2::Reference::is_valid_name(name) && refs.get(name).is_none_or(|at| *at == base)
        });
        let refusal = |cause| Error::input(cause, "change the pull request's base yourself");
        let name = (usable.next())
            .ok_or_else(|| refusal(format!("{BASE_PREFIX}{base:.10} is at another commit")))?;
        if !refs.contains_key(&name) {
            let push = Push {
                commit: base,
                to: &name,
                expected: None,
                objects,
            };
            match mirror.push(&remote, fork, &push).await? {
                PushOutcome::Pushed => {}
                PushOutcome::Moved => return Err(refusal(format!("{name} appeared meanwhile"))),
                PushOutcome::Refused(words) => {
                    let words = redact(&words);
                    return Err(refusal(format!("GitHub refused {name}: {words}")));
                }
            }
        }
        let branch = name.trim_start_matches("refs/heads/");
        let github = &source.online("pushing")?.github;
        github.retarget_pull(fork, pull.number, branch).await?;
        Ok(Some(branch.into()))
    }
}
