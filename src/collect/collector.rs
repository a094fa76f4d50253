//! Reads GitHub and fetches, until everything that a verdict depends on is at hand.

use jiff::Timestamp;

use super::bases::Bases;
use super::lists;
use super::pins::Pins;
use super::{Access, Against, Options, PinnedPulls, SetLocation, Snapshot, Source, scripts};
use crate::config::Config;
use crate::engine::ForkScripts;
use crate::engine::calls::{
    ConfigChoice, Found, Locate, Located, ReadSet, SetFiles, Sides, no_baseline,
};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Exemption, RepoName};
use crate::pinfile::Format;
use crate::report::{Report, ReportMeta};

pub enum Collected {
    Exempt(Exemption),
    /// The set or the configuration cannot be used.
    Broken(Box<Report>),
    Ready(Box<Snapshot>),
}

pub async fn collect(
    source: &Source,
    location: &SetLocation,
    options: &Options,
) -> Result<Collected> {
    let started = source.clock.now();
    let mut meta = location.about();
    let snapshot = match locate(source, location, &meta, options).await? {
        Ok(Located::Exempt(why)) => return Ok(Collected::Exempt(why)),
        Ok(Located::Set(sides)) => {
            meta.set_path = sides.set.pins.path.clone();
            meta.on_github_com = sides.config.host == "github.com";
            meta.with = options.with.clone();
            let (meta, mut sides) = (meta.clone(), *sides);
            match Format::of(&sides.set.pins.path, &sides.set.pins.bytes) {
                Format::Aggregator => {
                    let against = against(source, options, &sides.config).await?;
                    sides.baseline = against.or(sides.baseline);
                    lists::read(source, location, options, sides, meta, started).await?
                }
                Format::PrSet
                    if options
                        .lists
                        .as_ref()
                        .is_some_and(|wanted| wanted.only.is_some()) =>
                {
                    return Err(Error::input(
                        format!("{} is one set, with no lists", meta.set_path),
                        "leave out --list, which is for git-aggregator's files",
                    ));
                }
                Format::PrSet => read_sides(source, meta, options, sides, started).await?,
                Format::Foreign(tool) => Err(Format::foreign(&meta.set_path, tool)),
            }
        }
        Err(problem) => Err(problem),
    };
    Ok(match snapshot {
        Ok(snapshot) => Collected::Ready(Box::new(snapshot)),
        Err(problem) => Collected::Broken(Box::new(Report::broken(meta, problem))),
    })
}

async fn locate(
    source: &Source,
    location: &SetLocation,
    meta: &ReportMeta,
    options: &Options,
) -> Result<Found<Located>> {
    let repo_name = meta.repo.as_ref().map(|repo| repo.name().into());
    let choice = ConfigChoice {
        file: options.config.clone(),
        preset: options.preset.clone(),
        repo_name,
    };
    let (target, head) = match *location {
        SetLocation::Change { target, head, .. } => (target, Some(head)),
        SetLocation::Branch { commit, .. }
        | SetLocation::Local {
            commit: Some(commit),
            ..
        } => (commit, None),
        SetLocation::Local { commit: None, .. } => {
            let Some(set) = options.set.clone() else {
                return Ok(Ok(Located::Exempt(Exemption::Unrelated)));
            };
            let sides = |config| Sides {
                config,
                set,
                baseline: None,
                new_base: None,
                new_variables: None,
                fork_ids: Default::default(),
                scripts: ForkScripts::default(),
                scripts_changed: Vec::new(),
                not_covered: Vec::new(),
            };
            return Ok(choice
                .resolve(None)
                .map(|config| Located::Set(Box::new(sides(config)))));
        }
    };
    if let SetLocation::Change { repo, .. } | SetLocation::Branch { repo, .. } = location {
        source.say(format!("Fetching {repo}"));
        let commits: Vec<_> = [Some(target), head].into_iter().flatten().collect();
        source
            .mirror
            .fetch_all(&source.fresh_remote().await?, repo, &commits)
            .await?;
    }
    source
        .engine
        .ask(Locate {
            target,
            head,
            since: options.since,
            choice,
            set: options.set.clone(),
            even_if_unrelated: options.even_if_unrelated,
        })
        .await
}

async fn read_sides(
    source: &Source,
    mut meta: ReportMeta,
    options: &Options,
    mut sides: Sides,
    started: Timestamp,
) -> Result<Found<Snapshot>> {
    if let Err(problem) = scripts::prepare(source, options, &mut sides)? {
        return Ok(Err(problem));
    }
    let Sides {
        mut config,
        scripts_changed,
        mut not_covered,
        ..
    } = sides;
    let fork = meta.repo.clone();
    let bases = match (
        Bases::choose(source, fork.as_ref(), &config.base, options, &meta.set_path).await,
        sides.new_base,
    ) {
        // Otherwise a mistyped pattern or upstream would fail the very change that corrects it.
        (Err(error), Some(new_base)) if error.kind == ErrorKind::Input => {
            not_covered.push(format!(
                "The target's [base] does not work, so this change's own chose the tags: {error}."
            ));
            config.base = new_base;
            Bases::choose(source, fork.as_ref(), &config.base, options, &meta.set_path).await?
        }
        (bases, _) => bases?,
    };
    (meta.upstream, meta.bases) = (bases.upstream, bases.described);
    let allowed = allow_list(source, &meta, &config)?;
    let mut pins = Pins {
        source,
        fork: fork.as_ref(),
        host: &config.host,
        allowed: allowed.as_deref(),
        accepted: &config.accept,
        pulls: Vec::new(),
    };

    let mut set = match pins.parse(&sides.set).await? {
        Ok(set) => set,
        Err(problem) => return Ok(Err(problem)),
    };
    for &number in &options.with {
        pins.apply_edit(&mut set, number, meta.head, config.set.as_deref())
            .await?;
    }
    let (entries, lost) = pins
        .obtain(&set.pins.pins, options.reads_all_pulls())
        .await?;
    if options.sim {
        if let Some(pin) = lost {
            return pins.unfetchable(&set.pins.path, &pin).map(Err);
        }
        not_covered.extend(bases.not_covered);
        not_covered.extend(pins.not_covered(&set.pins.pins));
        if options.membership && !options.audit && !source.is_online() && !entries.is_empty() {
            not_covered.push(
                "Offline, pinset could not look whether each pinned commit is still in its pull \
                 request. The nightly stops at one that is not."
                    .into(),
            );
        }
    }

    let (mut baseline, mut baseline_entries) = (None, None);
    if let Some(files) = against(source, options, &config).await?.or(sides.baseline) {
        let why_not = match pins.parse(&files).await? {
            Err(problem) => Some(format!("line {}: {}", problem.line, problem.cause)),
            Ok(old) => match pins
                .obtain(&baseline.insert(old).pins.pins, options.reads_all_pulls())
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

    let snapshot = Snapshot {
        pulls: match source.access {
            Access::Online(_) => PinnedPulls::Read(pins.pulls),
            Access::Offline => PinnedPulls::Offline,
        },
        options: options.clone(),
        bases: bases.chosen,
        aged: bases.aged,
        candidates: bases.candidates,
        known_tags: bases.known_tags,
        tip: bases.tip,
        meta,
        config,
        set,
        entries,
        baseline,
        baseline_entries,
        allowed,
        fork_ids: sides.fork_ids,
        scripts: sides.scripts,
        scripts_changed,
        not_covered,
        started,
        lists: None,
    };
    Ok(Ok(snapshot.with_distinct_names()))
}

/// Offline nothing is fetched, so where the usual two are not both known, any repository will do.
fn allow_list(
    source: &Source,
    meta: &ReportMeta,
    config: &Config,
) -> Result<Option<Vec<RepoName>>> {
    if !source.is_online() && (meta.repo.is_none() || meta.upstream.is_none()) {
        return Ok(None);
    }
    let mut allowed: Vec<_> = meta
        .repo
        .iter()
        .chain(&meta.upstream)
        .chain(&config.allow)
        .cloned()
        .collect();
    // A contributor's origin is their own copy, and the fork is what they call upstream.
    if let Some(clone) = &source.clone {
        allowed.extend(
            clone
                .remotes()?
                .remove("upstream")
                .filter(|repo| !allowed.contains(repo)),
        );
    }
    Ok(Some(allowed))
}

async fn against(source: &Source, options: &Options, config: &Config) -> Result<Option<SetFiles>> {
    match options.against {
        None => Ok(None),
        Some(Against::Files(ref files)) => Ok(Some(files.clone())),
        Some(Against::Commit(commit)) => match source
            .engine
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
