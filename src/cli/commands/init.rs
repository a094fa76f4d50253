//! `pinset init`

mod lists;
mod nightly;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::cli::connection::ConnectionArgs;
use crate::cli::{Exit, block_on, local, terminal};
use crate::collect::{Access, Online, Source};
use crate::config::{CONFIG_PATH, Config, DEFAULT_HOST};
use crate::engine::SetFiles;
use crate::error::{Error, IoContext, Result};
use crate::git::UserClone;
use crate::model::RepoName;
use crate::pinfile::{Format, PIN_FILE_NAME, PinFile};

const HEADER: &str =
    "# Only what differs from pinset's defaults; `pinset schema config` lists every key.\n";
const EMPTY_SET: &str = "{\n  \"prs\": []\n}\n";

#[derive(clap::Args)]
pub struct Args {
    /// The clone [default: the current folder]
    #[arg(short = 'C', value_name = "DIR")]
    dir: Option<PathBuf>,

    /// The pin file, created empty if it is missing [default: the only pr-set.json, or a git-aggregator file]
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,

    /// What the pins are merged onto [default: the fork's parent, or the remote `upstream`]
    #[arg(long, value_name = "OWNER/REPO")]
    upstream: Option<RepoName>,

    /// Use this preset, or `none` [default: the one named like the repository]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,

    /// The host in the pin file's URLs
    #[arg(long, default_value = DEFAULT_HOST)]
    host: String,

    /// Look at the clone only
    #[arg(long)]
    offline: bool,

    /// Print the configuration and write nothing
    #[arg(long)]
    print: bool,

    /// Replace an existing configuration
    #[arg(long, conflicts_with = "print")]
    force: bool,

    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The configuration in the making: lines at the top, and lines under `[base]`.
#[derive(Default)]
struct Keys {
    top: String,
    base: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let clone = UserClone::open(args.dir.as_deref().unwrap_or(".".as_ref())).map_err(|error| {
        Error::input(
            error.cause,
            "run it in a clone of the fork, or name one with -C",
        )
    })?;
    let root = clone
        .work_tree()
        .ok_or_else(|| Error::input("the clone is bare", "run it in a clone with a work tree"))?;
    if root.join(CONFIG_PATH).exists() && !args.force && !args.print {
        return Err(Error::input(
            format!("{CONFIG_PATH} exists already"),
            "see what init would write with --print, or replace it with --force",
        ));
    }
    let (set, is_found_alone) = args.pin_file(&clone, root)?;
    let mut keys = Keys::default();
    if !is_found_alone {
        keys.top += &line("set", set.as_str());
    }
    let has_set = root.join(&set).exists();
    let files = has_set
        .then(|| SetFiles::load(&root.join(&set), &set))
        .transpose()?;
    let found = match files {
        Some(files) if Format::of(&files.pins.path, &files.pins.bytes) == Format::Aggregator => {
            if args.host != DEFAULT_HOST {
                keys.top += &line("host", args.host.as_str());
            }
            let (tables, found) = lists::survey(&files, &args.host)?;
            keys.top += &tables;
            found
        }
        files => {
            let file = files.map(|files| PinFile::parse(&set, &files.pins.bytes, &args.host));
            let file = file.transpose()?;
            let pinned = file
                .iter()
                .flat_map(PinFile::links)
                .map(|link| link.repo.clone());
            block_on(args.survey(&clone, pinned.collect(), &mut keys))?
        }
    };

    let table = if keys.base.is_empty() {
        ""
    } else {
        "\n[base]\n"
    };
    let mut text = [HEADER, &keys.top, table, &keys.base].concat();
    let config = Config::resolve(Some((CONFIG_PATH, text.as_bytes())), None, None)?;
    text.extend(nightly::table(&config, root, &set));
    let gates = config.suggested_gates(|name| root.join(name).is_file());
    text.extend(gates.map(|gates| format!("\n{gates}")));
    if args.print {
        terminal::print(&terminal::plain(&text))?;
        return Ok(Exit::Passed);
    }
    create(&root.join(CONFIG_PATH), &text)?;
    let mut said = format!("{found}\nWrote {CONFIG_PATH}:\n\n{text}\n");
    if !has_set {
        create(&root.join(&set), EMPTY_SET)?;
        said += &format!("Wrote an empty {set}; `pinset add URL` adds a pin.\n");
    }
    said += "`pinset sim` checks the set.\n";
    terminal::print(&terminal::plain(&said))?;
    Ok(Exit::Passed)
}

impl Args {
    /// Its path from the root, and whether pinset would find it without being told.
    fn pin_file(&self, clone: &UserClone, root: &Path) -> Result<(String, bool)> {
        let found = clone.files_named(PIN_FILE_NAME)?;
        let path = match (&self.set, found.as_slice()) {
            (Some(file), _) => from_root(file, root)?,
            (None, []) => match local::other_file(root) {
                Some(path) => return Ok((path, true)),
                None => PIN_FILE_NAME.into(),
            },
            (None, [only]) => only.clone(),
            (None, several) => {
                let cause = format!("there are several pin files: {}", several.join(", "));
                return Err(Error::input(cause, "choose one with --set"));
            }
        };
        let is_found_alone = path.rsplit('/').next() == Some(PIN_FILE_NAME)
            && found.iter().all(|other| *other == path);
        Ok((path, is_found_alone))
    }

    /// Adds the keys that this fork needs, and says what it builds on.
    async fn survey(
        &self,
        clone: &UserClone,
        mut pinned: Vec<RepoName>,
        keys: &mut Keys,
    ) -> Result<String> {
        let mut remotes = clone.remotes()?;
        let fork = remotes.remove("origin");
        let name = fork.as_ref().map(RepoName::name);
        let defaults = Config::resolve(None, self.preset.as_deref(), name)?;
        // Written even where the repository's name implies it, so that it survives a rename.
        if let Some(preset) = self.preset.as_deref().or(defaults.preset.as_deref()) {
            keys.top += &line("preset", preset);
        }
        if self.host != defaults.host {
            keys.top += &line("host", self.host.as_str());
        }

        let source = self.connection.for_clone(clone.clone(), self.offline)?;
        let mut implied = defaults.base.repo.clone();
        if let (None, Access::Online(Online { github, .. }), Some(fork)) =
            (&implied, &source.access, &fork)
        {
            let repository = github.repository(fork).await.map_err(suggest_offline)?;
            implied = repository.parent.map(|parent| parent.name);
        }
        pinned.retain(|repo| Some(repo) != fork.as_ref());
        let upstream = self
            .upstream
            .clone()
            .or(implied.clone())
            .or(remotes.remove("upstream"))
            .or_else(|| commonest(&pinned).map(|(repo, _)| repo.clone()))
            .ok_or_else(|| {
                Error::input(
                    "pinset cannot tell which repository is upstream",
                    "name it with --upstream; to build on the fork's own branch, name the fork",
                )
            })?;
        if Some(&upstream) != implied.as_ref() {
            keys.base += &line("repo", upstream.to_string());
        }
        pinned.retain(|repo| *repo != upstream);
        pinned.sort_by_key(RepoName::lowercase);
        pinned.dedup();
        if !pinned.is_empty() {
            keys.top += &line(
                "allow",
                Vec::from_iter(pinned.iter().map(RepoName::to_string)),
            );
        }

        let bases = if defaults.preset.is_some() {
            Bases::Releases(defaults.base.tag_pattern.clone())
        } else if Some(&upstream) == fork.as_ref() {
            Bases::Branch
        } else {
            let found = bases(&source, clone, &upstream, &defaults.base.tag_pattern).await;
            found.map_err(suggest_offline)?
        };
        let (source, pattern) = match bases {
            Bases::Releases(pattern) => ("releases", pattern),
            Bases::Tags(pattern) => ("tags", pattern),
            Bases::Branch => {
                keys.base += &line("source", "branch");
                return Ok(format!(
                    "Pins are merged onto the default branch of {upstream}."
                ));
            }
        };
        if source != "releases" {
            keys.base += &line("source", source);
        }
        if pattern != defaults.base.tag_pattern {
            keys.base += &line("tag_pattern", pattern.as_str());
        }
        Ok(format!(
            "Pins are merged onto the {source} of {upstream} that match {pattern}"
        ))
    }
}

/// What upstream offers to build on, with the pattern of its names.
enum Bases {
    Releases(String),
    Tags(String),
    Branch,
}

async fn bases(
    source: &Source,
    clone: &UserClone,
    upstream: &RepoName,
    usual: &str,
) -> Result<Bases> {
    let tags: Vec<_> = match &source.access {
        Access::Offline => clone.tags()?.into_keys().collect(),
        Access::Online(Online { github, .. }) => {
            let releases = github.releases(upstream, 1).await?.releases;
            let names: Vec<_> = releases.into_iter().map(|release| release.tag).collect();
            if let Some(pattern) = pattern_of(&names, usual)? {
                return Ok(Bases::Releases(pattern));
            }
            let remote = source.fresh_remote().await?;
            let refs: BTreeMap<_, _> = source
                .mirror
                .remote_refs(&remote, upstream, &["refs/tags/*"])
                .await?;
            refs.keys()
                .filter_map(|name| Some(name.strip_prefix("refs/tags/")?.into()))
                .collect()
        }
    };
    Ok(pattern_of(&tags, usual)?.map_or(Bases::Branch, Bases::Tags))
}

/// `usual` if it fits a fair share of the names, else their commonest numbered shape.
fn pattern_of(names: &[String], usual: &str) -> Result<Option<String>> {
    let regex = |pattern| Regex::new(pattern).map_err(Error::bug);
    let (usual_names, digits) = (regex(usual)?, regex("[0-9]+")?);
    // Release candidates may outnumber releases, and the fork's own releases are no base.
    let not_a_base = regex(r"(?i)-mix-|[^a-z](rc|alpha|beta|pre|dev)[^a-z]*$")?;
    let shapes: Vec<_> = names
        .iter()
        .filter(|name| digits.is_match(name) && !not_a_base.is_match(name))
        .map(|name| {
            let fixed: Vec<_> = digits.split(name).map(regex::escape).collect();
            format!("^{}$", fixed.join(r"\d+").replace(r"\-", "-"))
        })
        .collect();
    let fitting = names
        .iter()
        .filter(|name| usual_names.is_match(name))
        .count();
    Ok(commonest(&shapes).map(|(shape, count)| {
        if 4 * fitting >= count {
            usual.into()
        } else {
            shape.clone()
        }
    }))
}

/// The first of the items that occur most often, and how often.
fn commonest<T: Eq + std::hash::Hash>(items: &[T]) -> Option<(&T, usize)> {
    let mut counts = std::collections::HashMap::<_, usize>::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    items
        .iter()
        .filter_map(|item| Some((item, *counts.get(item)?)))
        .min_by_key(|(_, count)| Reverse(*count))
}

fn suggest_offline(mut error: Error) -> Error {
    error.hint += "; or add --offline to look at the clone only";
    error
}

fn line(key: &str, value: impl Into<toml::Value>) -> String {
    format!("{key} = {}\n", value.into())
}

/// `file` is relative to the current folder, and need not exist yet.
fn from_root(file: &Path, root: &Path) -> Result<String> {
    let file = std::path::absolute(file).doing("find the current folder")?;
    let resolved = file.ancestors().skip(1).find_map(|folder| {
        Some(
            folder
                .canonicalize()
                .ok()?
                .join(file.strip_prefix(folder).ok()?),
        )
    });
    let inside = resolved
        .as_deref()
        .and_then(|path| path.strip_prefix(root).ok()?.to_str());
    inside.map(str::to_owned).ok_or_else(|| {
        Error::input(
            format!("{} is outside the clone", file.display()),
            "give --set a path in the work tree, relative to the current folder",
        )
    })
}

fn create(path: &Path, text: &str) -> Result<()> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, text))
        .doing(format_args!("write {}", path.display()))
}
