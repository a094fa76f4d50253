//! The flags that say which set to work on, and on which tags.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;

use super::connection::ConnectionArgs;
use super::local;
use super::progress::Progress;
use super::working_set::{WorkingSet, no_pin_file};
use crate::collect::{
    self, Against, Collected, ListOptions, Options, ScriptUse, SetLocation, Snapshot, Source,
    TagWord,
};
use crate::config::CONFIG_PATH;
use crate::engine::{Document, SetFiles};
use crate::error::{Error, ErrorKind, Result};
use crate::git::UserClone;
use crate::model::{CommitId, PrNumber, RepoName};
use crate::pinfile::{Format, PIN_FILE_NAME};
use crate::report::Report;

/// The snapshot, or the report on a set that cannot be used.
pub type Found = Result<Snapshot, Box<Report>>;

#[derive(Debug, Clone, clap::Args)]
pub struct SetArgs {
    /// The clone, bare or not [default: the current folder]
    #[arg(short = 'C', value_name = "DIR")]
    pub dir: Option<PathBuf>,

    /// Work on a GitHub repository, with no clone
    #[arg(long, value_name = "OWNER/REPO", conflicts_with = "offline")]
    pub repo: Option<RepoName>,

    /// Work on the set that this pull request leaves once merged
    #[arg(long, value_name = "N", conflicts_with = "offline")]
    pub pr: Option<PrNumber>,

    /// Work on the set that this commit of the repository holds, given in full
    #[arg(long, value_name = "ID", conflicts_with_all = ["offline", "pr"])]
    pub commit: Option<CommitId>,

    /// Work on the set that --commit leaves once merged into this commit
    #[arg(long, value_name = "ID", requires = "commit")]
    pub target: Option<CommitId>,

    /// The pin file [default: the configured one, the only pr-set.json, or a git-aggregator file]
    #[arg(long, value_name = "FILE")]
    pub set: Option<PathBuf>,

    /// The set to compare with, for new, inherited and fixed failures
    #[arg(long, value_name = "REV|FILE")]
    pub against: Option<String>,

    /// Also apply this open pull request's edits to the set; repeatable
    #[arg(long, value_name = "N", conflicts_with = "offline")]
    pub with: Vec<PrNumber>,

    /// Comma-separated: aged, newest, window, tip, A..B, a tag or a commit
    /// [default: window; for verify, aged,newest; for audit, compare and mix, aged]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub tags: Vec<TagWord>,

    /// Use this configuration in place of the repository's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Use this preset, or `none`
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,

    /// Use only what the clone and the cache hold
    #[arg(long)]
    pub offline: bool,

    /// Do not run the fork's scripts: pinset's model of them decides
    #[arg(long, env = "PINSET_BUILT_IN_RULES", value_parser = FalseyValueParser::new())]
    pub built_in_rules: bool,

    /// Run your work tree's scripts with no sandbox, as on macOS
    #[arg(long, env = "PINSET_UNCONFINED_SCRIPTS", value_parser = FalseyValueParser::new())]
    pub unconfined_scripts: bool,

    #[command(flatten)]
    pub connection: ConnectionArgs,

    /// Set by the commands that work on a git-aggregator file.
    #[arg(skip)]
    pub lists: Option<ListOptions>,
}

impl SetArgs {
    /// Gathers with these flags laid over the command's own `options`.
    pub async fn collect(&self, options: Options) -> Result<(Source, Snapshot)> {
        self.collect_and(options, async |source, snapshot| Ok((source, snapshot)))
            .await
    }

    /// Gathers and then does `work`, with progress on a terminal. If the cached mirror turns out
    /// to be damaged, starts over without it.
    pub async fn collect_and<T>(
        &self,
        options: Options,
        work: impl AsyncFn(Source, Snapshot) -> Result<T>,
    ) -> Result<T> {
        let work = async |source, found: Found| match found {
            Ok(snapshot) => work(source, snapshot).await,
            Err(report) => {
                let no_problem = || Error::bug("a broken set has no problem");
                Err(report.problem.map_or_else(no_problem, Error::from))
            }
        };
        self.collect_even_if_broken(options, work).await
    }

    pub async fn collect_even_if_broken<T>(
        &self,
        options: Options,
        work: impl AsyncFn(Source, Found) -> Result<T>,
    ) -> Result<T> {
        let progress = Progress::start();
        let (mut source, repo) = self.source()?;
        source.progress = progress.reporter();
        let attempt = async || {
            work(
                source.clone(),
                self.snapshot(&source, repo.as_ref(), options.clone())
                    .await?,
            )
            .await
        };
        match attempt().await {
            Err(error) if error.kind == ErrorKind::Damaged && !self.offline => {
                if !source.mirror.is_damaged().await {
                    return Err(error.despite_sound_mirror());
                }
                source.mirror.discard()?;
                attempt().await
            }
            Err(error) if error.kind == ErrorKind::Damaged => Err(Error {
                hint: "the clone is shallow, partial or damaged: leave out --offline, or fetch all of it (git fetch --unshallow)".into(),
                ..error
            }),
            result => result,
        }
    }

    /// Opens the files that `snapshot` was read from, to edit them.
    pub fn working_set(&self, clone: &UserClone, snapshot: &Snapshot) -> Result<WorkingSet> {
        let in_work_tree = || Some(clone.work_tree()?.join(&snapshot.meta.set_path));
        let path = self.set.clone().or_else(in_work_tree);
        WorkingSet::open(&path.ok_or_else(no_pin_file)?, &snapshot.config.host)
    }

    /// The site, and the fork if it is known.
    fn source(&self) -> Result<(Source, Option<RepoName>)> {
        if let (Some(repo), None) = (&self.repo, &self.dir) {
            return Ok((self.connection.for_repo(repo)?, Some(repo.clone())));
        }
        let clone = match UserClone::open(self.dir.as_deref().unwrap_or(".".as_ref())) {
            Err(_) if self.dir.is_none() && self.names_other_format()? => {
                return Ok((self.connection.for_lists(self.offline)?, None));
            }
            clone => clone?,
        };
        let repo = match &self.repo {
            Some(repo) => Some(repo.clone()),
            None => clone.remotes()?.remove("origin"),
        };
        Ok((self.connection.for_clone(clone, self.offline)?, repo))
    }

    fn names_other_format(&self) -> Result<bool> {
        let Some(file) = &self.set else {
            return Ok(false);
        };
        let Document { path, bytes } = SetFiles::load(file, &file.to_string_lossy())?.pins;
        Ok(Format::of(&path, &bytes) != Format::PrSet)
    }

    async fn snapshot(
        &self,
        source: &Source,
        repo: Option<&RepoName>,
        mut options: Options,
    ) -> Result<Found> {
        let shown = |path: &PathBuf| path.display().to_string();
        if !self.tags.is_empty() {
            options.tags = self.tags.clone();
        }
        options.scripts = match (self.built_in_rules, self.unconfined_scripts) {
            (true, _) => ScriptUse::None,
            (false, true) => ScriptUse::Unconfined,
            (false, false) => ScriptUse::Confined,
        };
        options.with = self.with.clone();
        options.lists = self.lists.clone();
        options.even_if_unrelated = true;
        options.preset = self.preset.clone();
        options.config = self
            .config
            .as_ref()
            .map(|file| Document::load(file, &shown(file)))
            .transpose()?;
        if let Some(file) = &self.set {
            options.load_set(file, &shown(file))?;
        }
        options.against = self.against(source, repo).await?;
        let subject = match (&source.clone, self.pr) {
            (Some(clone), None) if self.commit.is_none() => {
                local::subject(clone, repo, &mut options)?
            }
            (None, None) if repo.is_none() => SetLocation::Local {
                repo: None,
                commit: None,
            },
            _ => self.on_github(source, repo).await?,
        };
        match collect::collect(source, &subject, &options).await? {
            Collected::Ready(mut snapshot) => {
                snapshot.meta.local_flags = self.local_flags(&subject);
                Ok(Ok(*snapshot))
            }
            Collected::Broken(report) => Ok(Err(report)),
            Collected::Exempt(_) => Err(Error::input(
                format!("there is no {PIN_FILE_NAME} to check, and no git-aggregator file"),
                format!("name the pin file with --set, or with `set` in {CONFIG_PATH}"),
            )),
        }
    }

    async fn on_github(&self, source: &Source, repo: Option<&RepoName>) -> Result<SetLocation> {
        let github = &source.online("--pr")?.github;
        let unknown = || {
            Error::input(
                "the clone's origin is not a GitHub repository",
                "add --repo OWNER/REPO",
            )
        };
        let repo = repo.ok_or_else(unknown)?.clone();
        let Some(number) = self.pr else {
            let branch = github.repository(&repo).await?.default_branch;
            if let (Some(head), Some(target)) = (self.commit, self.target) {
                return Ok(SetLocation::Change {
                    repo,
                    target_branch: branch,
                    target,
                    head,
                    pr: None,
                });
            }
            let commit = match self.commit {
                None => github.branch_head(&repo, &branch).await?,
                given => given,
            };
            let commit = commit
                .ok_or_else(|| Error::input(format!("{repo} is empty"), "push a pin file to it"))?;
            return Ok(SetLocation::Branch {
                repo,
                branch,
                commit,
            });
        };
        let pull = github.pull(&repo, number).await?.ok_or_else(|| {
            Error::input(
                format!("{repo} has no pull request {number}"),
                "check the number; for a private repository, set GH_TOKEN",
            )
        })?;
        // Once it is closed, the branch has moved on without it or with it.
        let current = if pull.is_open() {
            github.branch_head(&repo, &pull.base.branch).await?
        } else {
            None
        };
        let target = current.unwrap_or(pull.base.sha);
        Ok(SetLocation::Change {
            repo,
            target_branch: pull.base.branch,
            target,
            head: pull.head.sha,
            pr: Some(number),
        })
    }

    async fn against(&self, source: &Source, repo: Option<&RepoName>) -> Result<Option<Against>> {
        let Some(name) = &self.against else {
            return Ok(None);
        };
        if std::fs::metadata(name).is_ok_and(|file| !file.is_dir()) {
            return Ok(Some(Against::Files(SetFiles::load(name.as_ref(), name)?)));
        }
        let commit = match (&source.clone, repo) {
            (Some(clone), _) => clone.resolve(name)?,
            (None, Some(repo)) => {
                let commit = source
                    .online("--against")?
                    .github
                    .branch_head(repo, name)
                    .await?
                    .or(name.parse().ok());
                source
                    .mirror
                    .fetch_all(&source.fresh_remote().await?, repo, commit.as_slice())
                    .await?;
                commit
            }
            (None, None) => None,
        };
        let unknown = || {
            Error::input(
                format!("{name} is neither a file nor a revision"),
                "give --against a pin file, a branch or a commit",
            )
        };
        Ok(Some(Against::Commit(commit.ok_or_else(unknown)?)))
    }

    /// The flags with which another command finds this same set.
    fn local_flags(&self, subject: &SetLocation) -> Option<Vec<String>> {
        let SetLocation::Local { .. } = subject else {
            return None;
        };
        let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let valued = [
            ("-C", shown(&self.dir)),
            ("--repo", self.repo.as_ref().map(RepoName::to_string)),
            ("--set", shown(&self.set)),
            ("--config", shown(&self.config)),
            ("--preset", self.preset.clone()),
        ];
        let flags = valued
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten();
        let switches = [
            ("--offline", self.offline),
            ("--built-in-rules", self.built_in_rules),
            ("--unconfined-scripts", self.unconfined_scripts),
        ];
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on);
        Some(flags.chain(switches.map(|(flag, _)| flag.into())).collect())
    }
}
