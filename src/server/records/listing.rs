//! Under which name a repository's page is found, and who may see it.
//!
//! Every job that reads the repository from GitHub notes it here before it stores anything, so
//! nothing that was pushed to a private repository is ever shown as public.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::github::Repository;
use crate::model::RepoName;
use crate::store::{Records, Scope, Store, random_id};

const KIND: &str = "listing";
const NAME: &str = "name";
const PRIVACY: &str = "privacy";
/// The query that the links of all checks have been given.
const LINKED: &str = "linked";
/// Among the App's own records: the scope that each name last belonged to.
const ADDRESSES: &str = "address";
const REWRITE_AFTER: SignedDuration = SignedDuration::from_hours(1);
/// A repository that GitHub has not called public for this long may have turned private.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24 * 2);
/// The API has caught up with a webhook long before this.
const API_LAG: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub name: RepoName,
    seen_at: Timestamp,
}

/// Who may see the page.
#[derive(Clone, PartialEq)]
pub enum Audience {
    Everyone,
    /// Those who have this key. Each time that the repository turns private it gets a new one.
    KeyHolders(String),
    Nobody,
}

impl Listing {
    /// `read_at` is when GitHub was asked, at the earliest. True if the page's address changed.
    pub async fn note(
        store: &Store,
        scope: Scope,
        repo: &Repository,
        read_at: Timestamp,
    ) -> Result<bool> {
        let records = &store.records(scope);
        let before = Self::load(records).await?;
        let privacy = Privacy::load(records).await?;
        let is_renamed = before
            .as_ref()
            .is_some_and(|before| before.name != repo.name);
        let is_due = before
            .as_ref()
            .is_none_or(|listing| read_at.duration_since(listing.seen_at) > REWRITE_AFTER);
        let has_turned = match (repo.private, privacy) {
            (true, None) => Self::hide(records, read_at).await.map(|()| true)?,
            // Written again, so that it is never pruned.
            (true, Some(privacy)) if is_due => privacy.save(records).await.map(|()| false)?,
            (false, Some(privacy)) if read_at > privacy.certain_until => {
                records.delete(KIND, PRIVACY).await.map(|()| true)?
            }
            _ => false,
        };
        if is_due || is_renamed {
            let addresses = store.records(Scope::APP);
            addresses
                .put(ADDRESSES, &address(&repo.name), &scope)
                .await?;
            let listing = Self {
                name: repo.name.clone(),
                seen_at: read_at,
            };
            records.put(KIND, NAME, &listing).await?;
        }
        Ok(before.is_some() && (has_turned || is_renamed))
    }

    /// A `privatized` webhook hides the pages at once, even if the API still says public. A `public`
    /// webhook only clears `certain_until`.
    pub async fn announce(records: &Records, is_private: bool, now: Timestamp) -> Result<()> {
        if is_private {
            Self::hide(records, now).await?;
        }
        let Some(mut privacy) = Privacy::load(records).await? else {
            return Ok(());
        };
        privacy.certain_until = if is_private { now + API_LAG } else { now };
        privacy.save(records).await
    }

    async fn hide(records: &Records, certain_until: Timestamp) -> Result<()> {
        let key = random_id()?;
        records
            .put_if_absent(KIND, PRIVACY, &Privacy { key, certain_until })
            .await
    }

    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, NAME).await
    }

    /// The repository that has this name, or else had it last.
    pub async fn scope_of(store: &Store, name: &RepoName) -> Result<Option<Scope>> {
        let addresses = store.records(Scope::APP);
        addresses.get(ADDRESSES, &address(name)).await
    }

    pub async fn audience(&self, records: &Records, now: Timestamp) -> Result<Audience> {
        Ok(match Privacy::load(records).await? {
            Some(privacy) => Audience::KeyHolders(privacy.key),
            None if now.duration_since(self.seen_at) < MAX_AGE => Audience::Everyone,
            None => Audience::Nobody,
        })
    }

    /// What a link to any of the repository's pages must end in.
    pub async fn query(records: &Records, now: Timestamp) -> Result<String> {
        Ok(match Self::load(records).await? {
            Some(listing) => listing.audience(records, now).await?.query(),
            None => String::new(),
        })
    }

    /// The page's address below the server's root, with its key if it needs one.
    pub async fn path(records: &Records, now: Timestamp) -> Result<Option<String>> {
        let query = Self::query(records, now).await?;
        let listing = Self::load(records).await?;
        Ok(listing.map(|listing| format!("repos/{}{query}", listing.name)))
    }

    /// The query that links need, while earlier checks may lack it.
    pub async fn unlinked_query(records: &Records, now: Timestamp) -> Result<Option<String>> {
        let query = Self::query(records, now).await?;
        let linked: Option<String> = records.get(KIND, LINKED).await?;
        Ok(Some(query).filter(|query| !query.is_empty() && linked.as_ref() != Some(query)))
    }

    pub async fn note_linked(records: &Records, query: &str) -> Result<()> {
        records.put(KIND, LINKED, &query).await
    }

    /// The repository's name, if its page is open to everyone.
    pub async fn public_name(records: &Records, now: Timestamp) -> Result<Option<RepoName>> {
        let Some(listing) = Self::load(records).await? else {
            return Ok(None);
        };
        let is_public = listing.audience(records, now).await? == Audience::Everyone;
        Ok(is_public.then_some(listing.name))
    }
}

impl Audience {
    pub fn admits(&self, given: Option<&str>) -> bool {
        match self {
            Self::Everyone => true,
            // Digests are compared, so that the time taken says nothing about the key.
            Self::KeyHolders(key) => given.map(Sha256::digest) == Some(Sha256::digest(key)),
            Self::Nobody => false,
        }
    }

    /// What a link to the page must end in.
    pub fn query(&self) -> String {
        match self {
            Self::KeyHolders(key) => format!("?key={key}"),
            Self::Everyone | Self::Nobody => String::new(),
        }
    }
}

/// Stored for as long as the repository is private.
#[derive(Serialize, Deserialize)]
struct Privacy {
    key: String,
    /// An earlier answer that calls it public is out of date.
    certain_until: Timestamp,
}

impl Privacy {
    async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, PRIVACY).await
    }

    async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, PRIVACY, self).await
    }
}

/// Hashed, since the App's own records outlive a repository's removal.
fn address(name: &RepoName) -> String {
    hex::encode(Sha256::digest(name.lowercase()))
}
