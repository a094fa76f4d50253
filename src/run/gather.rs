//! Reads GitHub and fetches, until everything that a verdict depends on is at hand.

use std::time::Instant;

use super::candidates::Upstream;
use super::files::{Document, Found, ReadSet, SetFiles};
use super::locate::{ConfigChoice, Locate, Located, Sides};
use super::pins::{Pins, no_baseline};
use super::window::Window;
use super::{Inputs, Site, TagWord};
use crate::error::{Error, Result};
use crate::names::{CommitId, PrNumber, RepoName};
use crate::report::{About, Report};
use crate::set::{Config, Source};
use crate::sim::Entry;

/// Whose set is under test.
#[derive(Debug, Clone)]
pub enum Subject {
    /// What `target` will hold once `head` is merged into it, with its own set as the baseline.
    Change {
        repo: RepoName,
        target_branch: String,
        target: CommitId,
        head: CommitId,
        pr: Option<PrNumber>,
    },
    /// What a branch holds.
    Branch {
        repo: RepoName,
        branch: String,
        commit: CommitId,
    },
    /// The site's clone: `commit`, or with none the files in the options.
    Local {
        repo: Option<RepoName>,
        commit: Option<CommitId>,
    },
}

#[derive(Debug, Clone)]
pub enum Against {
    Files(SetFiles),
    Commit(CommitId),
}

/// By default, those of the required check.
#[derive(Debug, Clone)]
pub struct Options {
    pub tags: Vec<TagWord>,
    pub with: Vec<PrNumber>,
    pub sim: bool,
    pub audit: bool,
    pub blame: bool,
    /// Go on even if the change leaves the set alone, or pinset is not enabled.
    pub even_if_unrelated: bool,
    /// These stand in for the subject's own.
    pub config: Option<Document>,
    pub preset: Option<String>,
    pub set: Option<SetFiles>,
    pub against: Option<Against>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tags: vec![TagWord::Window],
            with: Vec::new(),
            sim: true,
            audit: true,
            blame: true,
            even_if_unrelated: false,
            config: None,
            preset: None,
            set: None,
            against: None,
        }
    }
}

pub enum Gathered {
    /// The change leaves the set alone, or there is no set on either side.
    Unrelated,
    Disabled,
    /// The set or the configuration cannot be used.
    Broken(Box<Report>),
    Ready(Box<Inputs>),
}

pub async fn gather(site: &Site, subject: &Subject, options: &Options) -> Result<Gathered> {
    let started = Instant::now();
    let mut about = subject.about();
    let inputs = match locate(site, subject, &about, options).await? {
        Ok(Located::Unrelated) => return Ok(Gathered::Unrelated),
        Ok(Located::Disabled) => return Ok(Gathered::Disabled),
        Ok(Located::Set(sides)) => {
            about.set_path = sides.set.pins.path.clone();
            about.on_github_com = sides.config.host == "github.com";
            about.with = options.with.clone();
            collect(site, about.clone(), options, *sides, started).await?
        }
        Err(problem) => Err(problem),
    };
    Ok(match inputs {
        Ok(inputs) => Gathered::Ready(Box::new(inputs)),
        Err(problem) => Gathered::Broken(Box::new(Report::broken(about, problem))),
    })
}

impl Subject {
    fn about(&self) -> About {
        let nothing = About::default();
        match self.clone() {
            Self::Change {
                repo,
                target_branch,
                target,
                head,
                pr,
            } => About {
                repo: Some(repo),
                pr,
                head: Some(head),
                target: Some(target),
                target_branch: Some(target_branch),
                ..nothing
            },
            Self::Branch {
                repo,
                branch,
                commit,
            } => About {
                repo: Some(repo),
                head: Some(commit),
                target_branch: Some(branch),
                ..nothing
            },
            Self::Local { repo, commit } => About {
                repo,
                head: commit,
                ..nothing
            },
        }
    }
}

async fn locate(
    site: &Site,
    subject: &Subject,
    about: &About,
    options: &Options,
) -> Result<Found<Located>> {
    let repo_name = about.repo.as_ref().map(|repo| repo.name().into());
    let choice = ConfigChoice {
        file: options.config.clone(),
        preset: options.preset.clone(),
        repo_name,
    };
    let (target, head) = match *subject {
        Subject::Change { target, head, .. } => (target, Some(head)),
        Subject::Branch { commit, .. }
        | Subject::Local {
            commit: Some(commit),
            ..
        } => (commit, None),
        Subject::Local { commit: None, .. } => {
            let Some(set) = options.set.clone() else {
                return Ok(Ok(Located::Unrelated));
            };
            let sides = |config| Sides {
                config,
                set,
                baseline: None,
                scripts_changed: Vec::new(),
                not_covered: Vec::new(),
            };
            return Ok(choice
                .resolve(None)
                .map(|config| Located::Set(Box::new(sides(config)))));
        }
    };
    if let Subject::Change { repo, .. } | Subject::Branch { repo, .. } = subject {
        site.say(format!("Fetching {repo}"));
        let commits: Vec<_> = [Some(target), head].into_iter().flatten().collect();
        site.mirror
            .fetch_all(&site.fresh_remote().await?, repo, &commits)
            .await?;
    }
    site.ask(Locate {
        target,
        head,
        choice,
        set: options.set.clone(),
        even_if_unrelated: options.even_if_unrelated,
    })
    .await
}

async fn collect(
    site: &Site,
    mut about: About,
    options: &Options,
    sides: Sides,
    started: Instant,
) -> Result<Found<Inputs>> {
    let Sides {
        config,
        scripts_changed,
        mut not_covered,
        ..
    } = sides;
    about.upstream = upstream_of(site, about.repo.as_ref(), &config).await?;
    let allowed = allow_list(site, &about, &config)?;
    let fork = about.repo.clone();
    let mut pins = Pins {
        site,
        fork: fork.as_ref(),
        host: &config.host,
        allowed: allowed.as_deref(),
        pulls: Vec::new(),
    };

    let mut set = match pins.parse(&sides.set).await? {
        Ok(set) => set,
        Err(problem) => return Ok(Err(problem)),
    };
    for &number in &options.with {
        pins.apply_edit(&mut set, number, about.head, config.set.as_deref())
            .await?;
    }
    let mut baseline = None;
    if let Some(files) = against(site, options, &config).await?.or(sides.baseline) {
        match pins.parse(&files).await? {
            Ok(entries) => baseline = Some(entries),
            Err(problem) => not_covered.push(no_baseline(&format!(
                "line {}: {}",
                problem.line, problem.cause
            ))),
        }
    }

    let min_age = i64::try_from(config.base.min_age.as_secs()).unwrap_or(i64::MAX);
    let aged_before = chrono::Utc::now().timestamp().saturating_sub(min_age);
    let enough = |candidates: &[_]| {
        options
            .tags
            .iter()
            .all(|word| word.is_within(candidates, aged_before))
    };
    let upstream_repo = about.upstream.clone();
    let upstream = Upstream::read(site, upstream_repo.as_ref(), &config.base, enough).await?;
    let mut window = Window::new(&upstream, aged_before);
    let bases = window.select(&options.tags).await?;
    about.bases = bases.iter().map(|base| window.describe(base)).collect();
    let tip = match options.audit && site.github.is_some() {
        true => Some(upstream.branch_head(None).await?.commit),
        false => None,
    };

    let both: Vec<_> = set
        .pins
        .pins
        .iter()
        .chain(baseline.iter().flat_map(|it| &it.pins.pins))
        .collect();
    pins.ask_github(
        &both
            .iter()
            .copied()
            .filter(|pin| options.audit || !pin.required)
            .collect::<Vec<_>>(),
    )
    .await?;
    let lost = pins.fetch(&both, options.audit).await?;
    let first_lost = |entries: &[Entry]| {
        entries
            .iter()
            .find(|it| !it.skipped && lost.contains(&it.pin.commit))
            .map(|it| it.pin.clone())
    };
    let entries = pins.entries(&set.pins.pins);
    if let Some(pin) = first_lost(&entries).filter(|_| options.sim) {
        return Err(pins.unfetchable(&set.pins.path, &pin));
    }
    let mut baseline_entries = baseline.as_ref().map(|it| pins.entries(&it.pins.pins));
    if let Some(pin) = baseline_entries.as_deref().and_then(first_lost) {
        not_covered.push(no_baseline(&format!("{} cannot be fetched", pin.name())));
        baseline_entries = None;
    }
    if options.sim {
        not_covered.append(&mut window.not_covered);
        not_covered.extend(pins.not_covered(&set.pins.pins));
    }

    let (aged, known_tags) = (window.aged(), upstream.known_tags());
    let (candidates, pulls) = (
        upstream.candidates,
        site.github.as_ref().map(|_| pins.pulls),
    );
    let options = options.clone();
    Ok(Ok(Inputs {
        about,
        options,
        config,
        set,
        entries,
        baseline,
        baseline_entries,
        bases,
        aged,
        candidates,
        known_tags,
        tip,
        pulls,
        allowed,
        scripts_changed,
        not_covered,
        started,
    }))
}

async fn upstream_of(
    site: &Site,
    fork: Option<&RepoName>,
    config: &Config,
) -> Result<Option<RepoName>> {
    if config.base.repo.is_some() {
        return Ok(config.base.repo.clone());
    }
    if let (Some(github), Some(fork)) = (&site.github, fork)
        && let Some(parent) = github.repository(fork).await?.parent
    {
        return Ok(Some(parent.name));
    }
    let remote = site
        .clone
        .as_ref()
        .map(|clone| clone.remotes())
        .transpose()?
        .and_then(|mut all| all.remove("upstream"));
    Ok(remote.or_else(|| {
        fork.filter(|_| config.base.source == Source::Branch)
            .cloned()
    }))
}

/// Offline nothing is fetched, so where the usual two are not both known, any repository will do.
fn allow_list(site: &Site, about: &About, config: &Config) -> Result<Option<Vec<RepoName>>> {
    if site.github.is_none() && (about.repo.is_none() || about.upstream.is_none()) {
        return Ok(None);
    }
    let mut allowed: Vec<_> = about
        .repo
        .iter()
        .chain(&about.upstream)
        .chain(&config.allow)
        .cloned()
        .collect();
    // A contributor's origin is their own copy of the fork, and the fork another of their remotes.
    if let Some(clone) = &site.clone {
        let others: Vec<_> = clone
            .remotes()?
            .into_values()
            .filter(|repo| !allowed.contains(repo))
            .collect();
        allowed.extend(others);
    }
    Ok(Some(allowed))
}

async fn against(site: &Site, options: &Options, config: &Config) -> Result<Option<SetFiles>> {
    match options.against {
        None => Ok(None),
        Some(Against::Files(ref files)) => Ok(Some(files.clone())),
        Some(Against::Commit(commit)) => match site
            .ask(ReadSet {
                commit,
                configured: config.set.clone(),
            })
            .await??
        {
            None => Err(Error::input(
                format!("{} has no pin file", commit.short()),
                "give --against another revision, or a file",
            )),
            found => Ok(found),
        },
    }
}
