//! Reads GitHub and fetches, until everything that a verdict depends on is at hand.

use std::time::Instant;

use super::bases::Bases;
use super::files::{Found, ReadSet, SetFiles};
use super::locate::{ConfigChoice, Locate, Located, Sides};
use super::pins::{Pins, no_baseline};
use super::{Against, Inputs, Options, Site, Subject};
use crate::error::{Error, ErrorKind, Result};
use crate::names::RepoName;
use crate::report::{About, Report};
use crate::set::Config;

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
            about.merge_checks_off = sides.config.checks.are_off();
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
                new_base: None,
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
        mut config,
        scripts_changed,
        mut not_covered,
        ..
    } = sides;
    let fork = about.repo.clone();
    let bases = match (
        Bases::choose(site, fork.as_ref(), &config.base, options).await,
        sides.new_base,
    ) {
        // Otherwise a mistyped pattern or upstream would fail the very change that corrects it.
        (Err(error), Some(new_base)) if error.kind == ErrorKind::Input => {
            not_covered.push(format!(
                "The target's [base] does not work, so this change's own chose the tags: {error}."
            ));
            config.base = new_base;
            Bases::choose(site, fork.as_ref(), &config.base, options).await?
        }
        (bases, _) => bases?,
    };
    (about.upstream, about.bases) = (bases.upstream, bases.described);
    let allowed = allow_list(site, &about, &config)?;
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
    let (entries, lost) = pins.obtain(&set.pins.pins, options.audit).await?;
    if options.sim {
        if let Some(pin) = lost {
            return Err(pins.unfetchable(&set.pins.path, &pin));
        }
        not_covered.extend(bases.not_covered);
        not_covered.extend(pins.not_covered(&set.pins.pins));
    }

    let (mut baseline, mut baseline_entries) = (None, None);
    if let Some(files) = against(site, options, &config).await?.or(sides.baseline) {
        let why_not = match pins.parse(&files).await? {
            Err(problem) => Some(format!("line {}: {}", problem.line, problem.cause)),
            Ok(old) => match pins
                .obtain(&baseline.insert(old).pins.pins, options.audit)
                .await
            {
                Ok((entries, None)) => {
                    baseline_entries = Some(entries);
                    None
                }
                Ok((_, Some(lost))) => Some(format!("{} cannot be fetched", lost.name())),
                // A pin that can no longer be read must not fail the change that drops it.
                Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
                    Some(error.cause)
                }
                Err(error) => return Err(error),
            },
        };
        not_covered.extend(why_not.as_deref().map(no_baseline));
    }

    Ok(Ok(Inputs {
        pulls: site.github.as_ref().map(|_| pins.pulls),
        options: options.clone(),
        bases: bases.chosen,
        aged: bases.aged,
        candidates: bases.candidates,
        known_tags: bases.known_tags,
        tip: bases.tip,
        about,
        config,
        set,
        entries,
        baseline,
        baseline_entries,
        allowed,
        scripts_changed,
        not_covered,
        started,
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
    // A contributor's origin is their own copy, and the fork is what they call upstream.
    if let Some(clone) = &site.clone {
        allowed.extend(
            clone
                .remotes()?
                .remove("upstream")
                .filter(|repo| !allowed.contains(repo)),
        );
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
