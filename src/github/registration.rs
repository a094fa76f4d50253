//! What GitHub knows about the App itself: its settings, installations and deliveries.

use std::collections::BTreeMap;
use std::convert::identity;

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::app::App;
use super::client::{Client, PAGE_SIZE};
use super::repos::Repository;
use super::request::Request;
use super::types::{AppId, InstallationId};
use crate::error::Result;
use crate::model::RepoName;

/// Levels (`read`, `write`, `admin`) by the name of the permission.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Permissions(pub BTreeMap<String, String>);

impl Permissions {
    pub fn allows(&self, name: &str, level: &str) -> bool {
        let rank = |level: &str| ["read", "write", "admin"].iter().position(|l| *l == level);
        self.0
            .get(name)
            .is_some_and(|held| rank(held) >= rank(level))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Profile {
    pub slug: String,
    pub html_url: String,
    pub permissions: Permissions,
    pub events: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Owner {
    /// An enterprise has none.
    pub login: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installation {
    pub id: InstallationId,
    /// What its owner has approved, which can lag behind what the App asks for.
    pub permissions: Permissions,
    pub html_url: String,
    suspended_at: Option<Timestamp>,
}

impl Installation {
    pub fn is_suspended(&self) -> bool {
        self.suspended_at.is_some()
    }
}

/// One attempt to deliver a webhook. A redelivery keeps the `guid`.
#[derive(Debug, Clone, Deserialize)]
pub struct Delivery {
    pub guid: String,
    pub event: String,
    pub delivered_at: Timestamp,
    /// GitHub's words for the outcome.
    pub status: String,
    pub status_code: i64,
}

/// A newly registered App. GitHub shows these secrets only once.
#[derive(Deserialize)]
pub struct Registered {
    pub id: AppId,
    pub html_url: String,
    pub pem: String,
    pub webhook_secret: Option<String>,
}

impl App {
    pub(super) async fn owner(&self) -> Result<Owner> {
        #[derive(Serialize, Deserialize)]
        struct Owned {
            #[serde(default)]
            owner: Owner,
        }
        let app: Owned = self.client()?.get(Request::to("app")).await?;
        Ok(app.owner)
    }

    pub async fn profile(&self) -> Result<Profile> {
        self.client()?.get(Request::to("app")).await
    }

    pub async fn installations(&self) -> Result<Vec<Installation>> {
        let request = Request::to("app/installations");
        self.client()?.list(request, identity).await
    }

    pub async fn installation_on(&self, repo: &RepoName) -> Result<Option<Installation>> {
        let request = Request::repo(repo).path("installation");
        self.client()?.find(request).await
    }

    /// The repositories that an installation covers. GitHub lists them without their `parent`.
    pub async fn repositories(&self, id: InstallationId) -> Result<Vec<Repository>> {
        #[derive(Serialize, Deserialize)]
        struct Page {
            repositories: Vec<Repository>,
        }
        let request = Request::to("installation/repositories");
        let client = self.client_for(id, None);
        client.list(request, |page: Page| page.repositories).await
    }

    /// Up to `pages` pages of deliveries, newest first.
    pub async fn deliveries(&self, pages: usize) -> Result<Vec<Delivery>> {
        let client = self.client()?;
        let first = Request::to("app/hook/deliveries").query("per_page", PAGE_SIZE);
        let (mut request, mut all) = (first.clone(), Vec::new());
        for _ in 0..pages {
            let answer = client.repeat(&request, None).await?;
            all.extend(answer.success::<Vec<Delivery>>(&request)?);
            let Some(next) = answer.next_page() else {
                break;
            };
            let Some((_, cursor)) = next.query_pairs().find(|(key, _)| key == "cursor") else {
                break;
            };
            request = first.clone().query("cursor", cursor);
        }
        Ok(all)
    }
}

impl Client {
    /// Ends the manifest flow. A code works once, so a repeat cannot register a second App.
    pub async fn register_app(&self, code: &str) -> Result<Registered> {
        let request = Request::to("app-manifests").item(code).path("conversions");
        let request = request.with(Method::POST, None);
        self.repeat(&request, None).await?.success(&request)
    }
}
