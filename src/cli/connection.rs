//! Where a command finds GitHub, its token and its cache.

use std::path::PathBuf;
use std::sync::Arc;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use secrecy::SecretString;
use sha2::{Digest, Sha256};

use crate::clock::Clock;
use crate::collect::{Access, Online, Source};
use crate::engine::{Confinement, DEFAULT_CACHE_BYTES, EngineRunner};
use crate::error::{Error, Result};
use crate::git::{Mirror, Remote, UserClone};
use crate::github::{Api, Client};
use crate::model::{CommitId, RepoName};
use crate::pinfile::PullLink;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "GitHub and the cache")]
pub struct ConnectionArgs {
    #[command(flatten)]
    pub api: Api,

    /// A repository is fetched from PREFIX/OWNER/REPO.git
    #[arg(
        long,
        env = "PINSET_GITHUB_GIT",
        value_name = "PREFIX",
        default_value = "https://github.com"
    )]
    pub github_git: String,

    /// Holds fetched commits, remembered results and the scripts' checkouts [default: the platform's cache folder]
    #[arg(long, env = "PINSET_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,

    /// The most that remembered results may take, in MiB
    #[arg(long, env = "PINSET_CACHE_MIB", value_name = "N", default_value_t = DEFAULT_CACHE_BYTES >> 20)]
    pub cache_mib: u64,

    /// Remember nothing, and give every merge to git whole; slower, with the same result
    #[arg(long, env = "PINSET_NO_SHORTCUTS", value_parser = clap::builder::FalseyValueParser::new())]
    pub no_shortcuts: bool,

    /// Ends the heading for the flags of whichever command includes these.
    #[command(flatten, next_help_heading = None)]
    end: NoArgs,
}

#[derive(Debug, Clone, clap::Args)]
struct NoArgs {}

impl ConnectionArgs {
    pub fn for_repo(&self, repo: &RepoName) -> Result<Source> {
        let location = format!("{}/{}", self.github_git, repo.lowercase());
        let mirror = self.mirror(repo.name(), location.as_bytes())?;
        self.source(mirror, self.online())
    }

    /// For a git-aggregator file, which needs no clone around it.
    pub fn for_lists(&self, offline: bool) -> Result<Source> {
        let mirror = self.mirror("lists", self.github_git.as_bytes())?;
        self.source(
            mirror,
            if offline {
                Access::Offline
            } else {
                self.online()
            },
        )
    }

    pub fn for_clone(&self, clone: UserClone, offline: bool) -> Result<Source> {
        // Borrowing from a shallow or partial clone would have git fetch less than it needs.
        let mirror = if clone.is_whole() {
            self.mirror("clone", clone.object_dir().as_os_str().as_encoded_bytes())?
                .borrowing(clone.object_dir().into())
        } else {
            self.mirror("whole", clone.object_dir().as_os_str().as_encoded_bytes())?
        };
        let access = if offline {
            Access::Offline
        } else {
            self.online()
        };
        let mut source = self.source(mirror, access)?;
        if !clone.is_whole() {
            source.engine.object_dirs.push(clone.object_dir().into());
        }
        source.clone = Some(clone);
        Ok(source)
    }

    pub fn cache(&self) -> Result<PathBuf> {
        let dir = self
            .cache_dir
            .clone()
            .or_else(|| Some(choose_native_strategy().ok()?.cache_dir().join("pinset")));
        dir.ok_or_else(|| {
            Error::input(
                "there is no home folder to keep a cache in",
                "set PINSET_CACHE_DIR",
            )
        })
    }

    pub fn client(&self) -> Client {
        Client::with_token(&self.api, self.token())
    }

    fn mirror(&self, name: &str, location: &[u8]) -> Result<Mirror> {
        let name = format!(
            "{}-{:.16}.git",
            name.to_ascii_lowercase(),
            hex::encode(Sha256::digest(location))
        );
        Ok(Mirror::at(self.cache()?.join("mirrors").join(name)))
    }

    fn online(&self) -> Access {
        Access::Online(Online::new(
            self.client(),
            Remote::new(&self.github_git, None),
            Arc::default(),
            Clock::system(),
        ))
    }

    fn source(&self, mirror: Mirror, access: Access) -> Result<Source> {
        let engine = EngineRunner {
            object_dirs: mirror.object_dirs(),
            cache: self.cache()?,
            cache_bytes: (!self.no_shortcuts).then_some(self.cache_mib.saturating_mul(1 << 20)),
            confinement: Confinement::InProcess,
        };
        Ok(Source::new(access, mirror, engine, Clock::system()))
    }

    /// Public repositories need none, so having none is no error.
    fn token(&self) -> Option<SecretString> {
        let of_gh = || {
            let host = self.api.web_root().host_str()?.to_owned();
            let output = std::process::Command::new("gh")
                .args(["auth", "token", "--hostname", &host])
                .output()
                .ok()?;
            String::from_utf8(output.stdout)
                .ok()
                .filter(|_| output.status.success())
        };
        let given = ["GH_TOKEN", "GITHUB_TOKEN"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|token| !token.is_empty()));
        given.or_else(of_gh).map(|token| token.trim().into())
    }
}

/// The commit that `link` names, or its pull request's head if it names none. Only a whole id
/// needs no call to GitHub.
pub fn commit_of(link: &PullLink, connection: &ConnectionArgs) -> Result<CommitId> {
    if let Some(commit) = link.commit.as_ref().and_then(|id| id.parse().ok()) {
        return Ok(commit);
    }
    let PullLink { repo, number, .. } = link;
    super::block_on(async {
        let github = connection.client();
        let pull = github.pull(repo, *number).await?.ok_or_else(|| {
            Error::input(
                format!("{repo} has no pull request {number}"),
                "check the URL; for a private repository, set GH_TOKEN or log in with gh",
            )
        })?;
        match &link.commit {
            Some(id) if !link.is_at(pull.head.sha) => {
                github.commit_id(repo, id).await?.ok_or_else(|| {
                    let cause = format!("{id} names no commit of {repo}, or several");
                    Error::input(cause, "give all 40 digits")
                })
            }
            _ => Ok(pull.head.sha),
        }
    })
}
