//! `app-manifest.yml`: what the App asks GitHub for.

use serde::{Deserialize, Serialize};

use super::registration::Permissions;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AppManifest {
    pub name: String,
    description: String,
    public: bool,
    #[serde(rename = "default_permissions")]
    pub permissions: Permissions,
    #[serde(rename = "default_events")]
    pub events: Vec<String>,
}

impl AppManifest {
    pub fn built_in() -> Result<Self> {
        serde_yaml_ng::from_str(include_str!("../../app-manifest.yml"))
            .map_err(|error| Error::bug(format!("app-manifest.yml is unreadable: {error}")))
    }
}
