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
    /// Otherwise only the last commit of each ref is fetched, without its files, and kept apart
    /// from the mirror. That is enough for a base onto which nothing is merged.
    pub with_history: bool,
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

    fn local_ref(&self, name: &RefName) -> String {
        format!("{}/{}", self.folder(), hashed(name.as_str()))
    }
}

impl Mirror {
    /// Where the refs lead now.
    pub async fn follow(&self, remote: &Remote, query: &RefQuery) -> Result<Tips> {
        let location = &query.location;
        let (url, remote) = match &location.elsewhere {
            Some(url) => (url.clone(), &remote.with_token(None)),
            None => (remote.url(&location.repo), remote),
        };
        self.create()?;
        let _turn = self.wait_for_turn(&location.repo).await?;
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

        let mut arguments = vec!["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        if !query.with_history {
            arguments.extend(["--depth=1", "--filter=tree:0"]);
        }
        arguments.extend(["--stdin", "--", &url]);
        let mut present = query.names.clone();
        while !present.is_empty() {
            if query.names.len() - present.len() > MAX_MISSING {
                let cause = format!("{location} lacks more than {MAX_MISSING} of the file's refs");
                return Err(Error::input(cause, "check the remote's URL"));
            }
            let refspec = |name| format!("+{name}:{}\n", query.local_ref(name));
            let refspecs: String = present.iter().map(refspec).collect();
            let output = (remote.read(|| store.git(&arguments), refspecs.as_bytes())).await?;
            if output.status.success() {
                break;
            }
            let (stderr, before) = (String::from_utf8_lossy(&output.stderr), present.len());
            present.retain(|name| !says_it_lacks(&stderr, name));
            if present.len() == before {
                return Err(match is_absent(&stderr) {
                    true => Error::input(
                        format!("there is no repository {location}, or it is private"),
                        "correct the remote's URL, or use a token that can read it",
                    ),
                    false => {
                        store
                            .failure(&format!("fetch from {location}"), &output)
                            .await
                    }
                });
            }
        }
        if query.with_history {
            self.repack_if_needed().await?;
        }
        store.read_tips(query, &present).await
    }

    /// Where the refs led when they were last fetched.
    pub async fn last_followed(&self, query: &RefQuery) -> Result<Tips> {
        self.create()?;
        let mut tips = self.read_tips(query, &query.names).await?;
        if !query.with_history {
            let store = self.store_for(query);
            store.create()?;
            tips.extend(store.read_tips(query, &query.names).await?);
        }
        Ok(tips)
    }

    /// A commit in the mirror itself always has its whole history.
    fn store_for(&self, query: &RefQuery) -> Self {
        match query.with_history {
            true => self.clone(),
            false => Self::at(self.dir.join("tips").join(hashed(&query.location.key()))),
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
