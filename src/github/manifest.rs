//! `app-manifest.yml`: what the App asks GitHub for.

use serde::{Deserialize, Serialize};

use super::registration::Permissions;
use crate::error::{Error, Result};
use crate::model::text::TextFile;
use crate::model::yaml;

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
        let file = TextFile::of_text("app-manifest.yml", include_str!("../../app-manifest.yml"));
        serde_json::from_value(yaml::parse(&file)?.to_json())
            .map_err(|error| Error::bug(format!("app-manifest.yml is unreadable: {error}")))
    }
}
