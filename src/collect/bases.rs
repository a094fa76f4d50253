//! Settles which repository is upstream, and which of its commits the set is merged onto.

use super::candidates::Upstream;
use super::window::Window;
use super::{Access, Options, Source, TagWord};
use crate::config::BaseSource;
use crate::engine::KnownTag;
use crate::error::Result;
use crate::model::{Base, Candidate, CommitId, RepoName};

pub(super) struct Bases {
    pub upstream: Option<RepoName>,
    pub chosen: Vec<Base>,
    pub described: Vec<crate::model::SelectedBase>,
    pub aged: Option<Base>,
    pub candidates: Vec<Candidate>,
    pub known_tags: Vec<KnownTag>,
    pub tip: Option<CommitId>,
    pub not_covered: Vec<String>,
}

impl Bases {
    pub async fn choose(
        source: &Source,
        fork: Option<&RepoName>,
        rules: &crate::config::BaseRules,
        options: &Options,
        set_path: &str,
    ) -> Result<Self> {
        let min_age = i64::try_from(rules.min_age.as_secs()).unwrap_or(i64::MAX);
        let aged_before = source.clock.now().as_second().saturating_sub(min_age);
        let enough = |candidates: &[_]| {
            options
                .tags
                .iter()
                .all(|word| word.is_within(candidates, aged_before))
        };
        let repo = upstream_of(source, fork, rules).await?;
        let mut upstream = Upstream::read(source, repo.as_ref(), rules, enough).await?;
        let is_own_upstream = repo.is_some() && repo.as_ref() == fork;
        if !source.is_online() && rules.source != BaseSource::Branch && !is_own_upstream {
            upstream.pass_over_the_forks_tags(set_path).await?;
        }
        let mut window = Window::new(&upstream, aged_before);
        let chosen = window.select(&options.tags).await?;
        let by_age =
            |word: &TagWord| matches!(word, TagWord::Aged | TagWord::Newest | TagWord::Window);
        if !source.is_online()
            && rules.source != BaseSource::Branch
            && options.tags.iter().any(by_age)
        {
            window.not_covered.push(
                "Offline, the tags are those in the clone, aged by their commits' dates. The nightly may choose others.".into(),
            );
        }
        if options.tags.iter().any(by_age) {
            window.note_passed_over(&chosen);
        }
        let tip = if options.reads_all_pulls() && source.is_online() {
            Some(upstream.branch_head(None).await?.commit)
        } else {
            None
        };
        Ok(Self {
            described: chosen.iter().map(|base| window.describe(base)).collect(),
            chosen,
            aged: window.aged(),
            not_covered: window.not_covered,
            known_tags: upstream.known_tags(),
            candidates: upstream.candidates,
            upstream: repo,
            tip,
        })
    }
}

async fn upstream_of(
    source: &Source,
    fork: Option<&RepoName>,
    rules: &crate::config::BaseRules,
) -> Result<Option<RepoName>> {
    if rules.repo.is_some() {
        return Ok(rules.repo.clone());
    }
    if let (Access::Online(github), Some(fork)) = (&source.access, fork)
        && let Some(parent) = github.repository(fork).await?.parent
    {
        return Ok(Some(parent.name));
    }
    let remote = source
        .clone
        .as_ref()
        .map(|clone| clone.remotes())
        .transpose()?
        .and_then(|mut all| all.remove("upstream"));
    Ok(remote.or_else(|| fork.filter(|_| rules.source == BaseSource::Branch).cloned()))
}
