//! Fetching refs by name, for entries that follow them.
//!
//! One `git fetch` both finds and fetches all the refs of a repository, by git's own rules for a
//! short name. Listing them first would download every pull request's ref, of which a large project
//! has hundreds of thousands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::tidy::MAX_PACKS;
use super::{Mirror, TRANSFER_TIMEOUT, command, run_to_end};
use crate::error::{Error, Result};
use crate::git::Remote;
use crate::model::{CommitId, Location, RefName, TreeId};

/// git names one missing ref for each try.
const MAX_MISSING: usize = 20;

/// What to fetch from one repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefQuery {
    pub location: Location,
    pub names: Vec<RefName>,
    /// Otherwise only the last commit of each ref is fetched. That is enough for a base onto which
    /// nothing is merged. No file is fetched either way.
    pub with_history: bool,
    /// All its branches are fetched too.
    #[serde(default)]
    pub with_branches: bool,
}

/// Where a ref led.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub commit: CommitId,
    pub tree: TreeId,
}

/// A ref that the repository lacks is absent.
pub type Tips = BTreeMap<RefName, Tip>;

/// Any text as a part of a ref or a path.
fn hashed(text: &str) -> String {
    format!("{:.32}", hex::encode(Sha256::digest(text)))
}

impl RefQuery {
    fn folder(&self) -> String {
        format!("refs/followed/{}", hashed(&self.location.key()))
    }

    fn branches(&self) -> String {
        format!("refs/branches/{}", hashed(&self.location.key()))
    }

    fn local_ref(&self, name: &RefName) -> String {
        format!("{}/{}", self.folder(), hashed(name.as_str()))
    }
}

impl Mirror {
    /// Where the refs lead now.
    pub async fn follow(&self, remote: &Remote, query: &RefQuery) -> Result<Tips> {
        let location = &query.location;
        let (url, remote) = remote.at(location);
        self.create()?;
        let _turn = self.wait_for_turn(&location.repo.lowercase()).await?;
        let store = self.store_for(query);
        store.create()?;
        if !query.with_history && store.pack_count()? > MAX_PACKS {
            store.discard()?;
            store.create()?;
        }
        store.remove_ref_locks(query);
        // The fetch below restores any that is still followed.
        store.forget_old_refs(&query.folder()).await?;
        store.remove_unfinished_packs(TRANSFER_TIMEOUT);

        // git takes a filter only for a remote that has a name.
        let url = format!("remote.origin.url={url}");
        let mut arguments = vec![
            "-c",
            &url,
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--filter=tree:0",
        ];
        arguments.extend((!query.with_history).then_some("--depth=1"));
        arguments.extend(["--stdin", "origin"]);
        if query.with_branches {
            // By itself, since pruning would also delete the refs that were asked for by a short name.
            let pruning = [&arguments[..], &["--prune"]].concat();
            let refspec = format!("+refs/heads/*:{}/*\n", query.branches());
            let output = remote
                .read(|| store.git(&pruning), refspec.as_bytes())
                .await?;
            if !output.status.success() {
                return Err(store.fetch_failure(location, &output).await);
            }
        }
        let mut present = query.names.clone();
        while !present.is_empty() {
            if query.names.len() - present.len() > MAX_MISSING {
                let cause = format!("{location} lacks more than {MAX_MISSING} of the file's refs");
                return Err(Error::input(cause, "check the remote's URL"));
            }
            let refspec = |name| format!("+{name}:{}\n", query.local_ref(name));
            let refspecs: String = present.iter().map(refspec).collect();
            let output = remote
                .read(|| store.git(&arguments), refspecs.as_bytes())
                .await?;
            if output.status.success() {
                break;
            }
            let (stderr, before) = (String::from_utf8_lossy(&output.stderr), present.len());
            present.retain(|name| !says_it_lacks(&stderr, name));
            if present.len() == before {
                return Err(store.fetch_failure(location, &output).await);
            }
        }
        if query.with_history {
            store.repack_if_needed().await?;
        }
        store.read_tips(query, &present).await
    }

    async fn fetch_failure(&self, location: &Location, output: &std::process::Output) -> Error {
        if is_absent(&String::from_utf8_lossy(&output.stderr)) {
            return Error::input(
                format!("there is no repository {location}, or it is private"),
                "correct the remote's URL, or use a token that can read it",
            );
        }
        self.failure(&format!("fetch from {location}"), output)
            .await
    }

    /// Where the refs led when they were last fetched.
    pub async fn last_followed(&self, query: &RefQuery) -> Result<Tips> {
        self.create()?;
        let mut tips = Tips::new();
        for store in [self.commit_store(), self.store_for(query)] {
            store.create()?;
            tips.extend(store.read_tips(query, &query.names).await?);
        }
        Ok(tips)
    }

    /// The commit that `id` begins, if one of the refs of `query` leads to it. They have been followed.
    pub async fn find_followed(&self, query: &RefQuery, id: &RefName) -> Result<Option<Tip>> {
        let store = self.commit_store();
        let printed = async |arguments: &[&str]| {
            let output = run_to_end(store.git(arguments), b"").await?;
            Ok::<_, Error>(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let refs = query.names.iter().map(|name| query.local_ref(name));
        let refs: Vec<_> = refs
            .chain(query.with_branches.then(|| query.branches()))
            .collect();
        let contains = format!("--contains={id}");
        let mut arguments = vec!["for-each-ref", "--count=1", &contains];
        arguments.extend(refs.iter().map(String::as_str));
        if refs.is_empty() || printed(&arguments).await?.is_empty() {
            return Ok(None);
        }
        let ids = printed(&[
            "rev-list",
            "-1",
            "--no-commit-header",
            "--format=%H %T",
            id.as_str(),
            "--",
        ])
        .await?;
        Ok(ids.trim().split_once(' ').and_then(|(commit, tree)| {
            Some(Tip {
                commit: commit.parse().ok()?,
                tree: tree.parse().ok()?,
            })
        }))
    }

    fn store_for(&self, query: &RefQuery) -> Self {
        if query.with_history {
            return self.commit_store();
        }
        Self {
            is_treeless: true,
            ..Self::at(self.dir.join("tips").join(hashed(&query.location.key())))
        }
    }

    /// Only the holder of the turn writes these, so a lock that it finds is a killed fetch's.
    fn remove_ref_locks(&self, query: &RefQuery) {
        let refs = query.names.iter().map(|name| query.local_ref(name));
        for name in refs.chain(["shallow".into(), "config".into()]) {
            // There usually is none; if one stays, git says so.
            let _ = std::fs::remove_file(self.dir.join(format!("{name}.lock")));
        }
    }

    async fn read_tips(&self, query: &RefQuery, names: &[RefName]) -> Result<Tips> {
        // An annotated tag has no tree, and the starred fields are those of its commit.
        let format = "--format=%(refname) %(if)%(tree)%(then)%(objectname) %(tree)\
                      %(else)%(*objectname) %(*tree)%(end)";
        let git = self.git(&["for-each-ref", format, &query.folder()]);
        let output = run_to_end(git, b"").await?;
        if !output.status.success() {
            return Err(command::failure("read the mirror's refs", &output));
        }
        let listing = String::from_utf8_lossy(&output.stdout);
        let known: BTreeMap<_, _> = listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        let tip = |name: &RefName| {
            let (commit, tree) = known.get(query.local_ref(name).as_str())?.split_once(' ')?;
            let (commit, tree) = (commit.parse().ok()?, tree.parse().ok()?);
            Some((name.clone(), Tip { commit, tree }))
        };
        Ok(names.iter().filter_map(tip).collect())
    }
}

fn says_it_lacks(stderr: &str, name: &RefName) -> bool {
    let by_name = format!("couldn't find remote ref {name}");
    let by_id = format!("not our ref {}", name.as_str().to_ascii_lowercase());
    stderr.lines().any(|line| line.ends_with(&by_name))
        || name.is_commit() && stderr.contains(&by_id)
}

fn is_absent(stderr: &str) -> bool {
    let signs = [
        "Repository not found",
        "/' not found",
        "does not appear to be a git repository",
    ];
    signs.iter().any(|sign| stderr.contains(sign))
}
