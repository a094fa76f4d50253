//! GitHub's API and git remotes, read through the view that a repository's jobs share.

use std::sync::Arc;

use jiff::Timestamp;

use super::view::{SharedReply, Tags, UpstreamView};
use crate::clock::Clock;
use crate::error::Result;
use crate::git::{Mirror, Remote};
use crate::github::{Client, Pull, Release, Repository};
use crate::model::{CommitId, PrNumber, RepoName};

#[derive(Clone)]
pub struct Online {
    /// For writes, and for reads that nobody shares.
    pub github: Client,
    remote: Remote,
    view: Arc<UpstreamView>,
    clock: Clock,
    /// Answers that were asked for before this are too old.
    since: Timestamp,
}

impl Online {
    pub fn new(github: Client, remote: Remote, view: Arc<UpstreamView>, clock: Clock) -> Self {
        Self {
            github,
            remote,
            view,
            since: clock.now(),
            clock,
        }
    }

    /// The same access, with another limit on the age of shared answers.
    pub fn since(&self, since: Timestamp) -> Self {
        Self {
            since,
            ..self.clone()
        }
    }

    /// No answer that this access gives was asked for before this.
    pub fn as_of(&self) -> Timestamp {
        self.since
    }

    /// The same access, taking no answer that is already known.
    pub fn afresh(&self) -> Self {
        self.since(self.clock.now())
    }

    /// The remote with a fresh token, since a job can outlast one.
    pub async fn remote(&self) -> Result<Remote> {
        Ok(self.remote.with_token(self.github.git_token().await?))
    }

    pub async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        let ask = self.github.repository(repo);
        let read = self
            .view
            .repositories
            .read(repo.clone(), self.since, &self.clock, ask);
        Ok(read.await?.value)
    }

    pub async fn branch_head(&self, repo: &RepoName, branch: &str) -> Result<Option<CommitId>> {
        let (key, ask) = (
            (repo.clone(), branch.into()),
            self.github.branch_head(repo, branch),
        );
        let read = self.view.branches.read(key, self.since, &self.clock, ask);
        Ok(read.await?.value)
    }

    /// The pull request without its description, which is large and bears on no verdict.
    pub async fn pull(&self, repo: &RepoName, number: PrNumber) -> Result<Option<Pull>> {
        let ask = async { Ok(self.github.pull(repo, number).await?.map(without_body)) };
        let read = self
            .view
            .pulls
            .read((repo.clone(), number), self.since, &self.clock, ask);
        Ok(read.await?.value)
    }

    /// One listing answers `pull` for each open pull request too.
    pub async fn open_pulls(&self, repo: &RepoName) -> Result<Vec<Pull>> {
        let asked = self.clock.now();
        let listed = self.github.open_pulls(repo).await?;
        let pulls: Vec<_> = listed.into_iter().map(without_body).collect();
        for pull in &pulls {
            let answer = SharedReply {
                value: Some(pull.clone()),
                asked,
                received: self.clock.now(),
            };
            self.view
                .pulls
                .offer((repo.clone(), pull.number), answer)
                .await?;
        }
        Ok(pulls)
    }

    pub(super) async fn tags(&self, mirror: &Mirror, repo: &RepoName) -> Result<Arc<Tags>> {
        let ask = async {
            let remote = self.remote().await?;
            let refs = mirror.remote_refs(&remote, repo, &["refs/tags/*"]).await?;
            let tags = refs
                .into_iter()
                .filter_map(|(name, id)| Some((name.strip_prefix("refs/tags/")?.into(), id)));
            Ok(Arc::new(tags.collect()))
        };
        let read = self
            .view
            .tags
            .read(repo.clone(), self.since, &self.clock, ask);
        Ok(read.await?.value)
    }

    /// The releases on the first `pages` pages, and a list of tags that was read after them, so
    /// that no release lacks its tag.
    pub(super) async fn releases(
        &self,
        mirror: &Mirror,
        repo: &RepoName,
        pages: usize,
    ) -> Result<(Vec<Release>, Arc<Tags>)> {
        let (mut all, mut since, mut received) = (Vec::new(), self.since, self.since);
        for number in 1..=pages {
            let (key, ask) = ((repo.clone(), number), self.github.releases(repo, number));
            let page = self
                .view
                .releases
                .read(key, since, &self.clock, ask)
                .await?;
            // A later page that was read earlier could miss a release that has moved onto it.
            (since, received) = (page.asked, received.max(page.received));
            all.extend(page.value.releases);
            if page.value.is_last {
                break;
            }
        }
        let tags = self.since(received).tags(mirror, repo).await?;
        Ok((Release::oldest_first(all), tags))
    }
}

fn without_body(mut pull: Pull) -> Pull {
    pull.body = None;
    pull
}
