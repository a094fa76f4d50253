//! Finds the pin file and the manifest in a commit, and reads them unparsed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::companions::ListFolder;
use super::document::{Document, Found, problem};
use crate::config::CONFIG_PATH;
use crate::engine::Engine;
use crate::engine::call::EngineCall;
use crate::error::{IoContext, Result};
use crate::git::{Node, Objects};
use crate::model::{CommitId, TreeId};
use crate::pinfile::aggregator::{FROZEN_NAME, ListFile, Surroundings, Variables};
use crate::pinfile::{self, AGGREGATOR_PATHS, Format, MANIFEST_NAME, PIN_FILE_NAME};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetFiles {
    pub pins: Document,
    pub manifest: Option<Document>,
    /// The other files that lists are made of, by their paths from the folder of `pins`. For a
    /// folder of lists, `pins` is that folder: empty, and with a slash at the end of its path.
    #[serde(default)]
    pub companions: Vec<Document>,
    /// That folder, if it is on this machine.
    #[serde(default)]
    pub folder: Option<PathBuf>,
}

impl SetFiles {
    /// Reads the pin file at `file`, and the manifest beside it if there is one.
    pub fn load(file: &Path, shown: &str) -> Result<Self> {
        let manifest =
            Some(file.with_file_name(MANIFEST_NAME)).filter(|manifest| manifest.exists());
        let whole = std::path::absolute(file).doing("find the current folder")?;
        let (pins, folder) = if file.is_dir() && !file.ends_with(PIN_FILE_NAME) {
            (Document::folder(shown), whole.as_path())
        } else {
            (
                Document::load(file, shown)?,
                whole.parent().unwrap_or(&whole),
            )
        };
        Ok(Self {
            companions: ListFolder::OnDisk(folder).companions(&pins)??,
            folder: Some(folder.into()),
            pins,
            manifest: manifest
                .map(|file| Document::load(&file, &pinfile::beside(shown, MANIFEST_NAME)))
                .transpose()?,
        })
    }

    /// The set at `configured`, or else the only `pr-set.json`.
    pub(super) fn in_tree(
        objects: &Objects,
        tree: TreeId,
        configured: Option<&str>,
    ) -> Result<Found<Option<Self>>> {
        let path = match configured {
            Some(path) => path.to_owned(),
            None => match Self::only_one(pin_files(objects, tree)?) {
                Ok(Some(path)) => path,
                other => return Ok(other.map(|_| None)),
            },
        };
        let node = objects.node(tree, &path.trim_end_matches('/').into())?;
        let pins = match node
            .and_then(Node::folder)
            .filter(|_| !path.ends_with(PIN_FILE_NAME))
        {
            Some(_) => Document::folder(&path),
            None => match Document::in_tree(objects, tree, path.trim_end_matches('/'))? {
                Ok(Some(pins)) => pins,
                other => return Ok(other.map(|_| None)),
            },
        };
        let manifest = Document::in_tree(objects, tree, &pinfile::beside(&path, MANIFEST_NAME))?;
        let companions = ListFolder::InTree(objects, tree, &pinfile::beside(&pins.path, ""))
            .companions(&pins)?;
        Ok(manifest.and_then(|manifest| {
            Ok(Some(Self {
                pins,
                manifest,
                companions: companions?,
                folder: None,
            }))
        }))
    }

    /// Other tools have a `repos.yaml` too, so a file that nobody named must show what it is.
    pub fn has_lists(&self) -> bool {
        let mut files = self.companions.iter().chain([&self.pins]);
        files.any(|file| Format::is_evidently_aggregator(&file.path, &file.bytes))
    }

    /// The files of lists, in the order of their paths. Each has its path from the root.
    pub fn list_documents(&self) -> Vec<Document> {
        if !self.pins.path.ends_with('/') {
            return vec![self.pins.clone()];
        }
        let is_list = |file: &&Document| {
            !file.path.contains('/')
                && (file.path.ends_with(".yml") || file.path.ends_with(".yaml"))
        };
        let whole = |file: &Document| Document {
            path: format!("{}{}", self.pins.path, file.path),
            ..file.clone()
        };
        self.companions.iter().filter(is_list).map(whole).collect()
    }

    pub fn parse_lists(&self, host: &str, variables: &Variables) -> Found<Vec<ListFile>> {
        let frozen = self.companions.iter().find(|file| file.path == FROZEN_NAME);
        let surroundings = Surroundings {
            folder: self.folder.clone(),
            frozen: frozen.map(|file| file.bytes.clone()),
        };
        let parse = |file: &Document| {
            ListFile::parse_in(
                surroundings.clone(),
                &file.path,
                &file.bytes,
                host,
                variables,
            )
        };
        self.list_documents().iter().map(parse).collect()
    }

    /// The one path among the files called `pr-set.json`.
    pub fn only_one(mut paths: Vec<String>) -> Found<Option<String>> {
        match &paths[..] {
            [first, second, ..] => Err(problem(
                second,
                &format!("{first} is a pin file too, so the set is ambiguous"),
                &format!("remove one, or choose with `set = \"…\"` in {CONFIG_PATH}"),
            )),
            _ => Ok(paths.pop()),
        }
    }
}

/// Every `pr-set.json` or, if there is none, git-aggregator's file.
pub(super) fn pin_files(objects: &Objects, tree: TreeId) -> Result<Vec<String>> {
    let paths = objects.files(tree)?.into_iter().map(|(path, _)| path);
    let mut found: Vec<_> = paths
        .filter(|path| path.file_name() == PIN_FILE_NAME.as_bytes())
        .map(|path| path.to_string())
        .collect();
    for path in AGGREGATOR_PATHS {
        if !found.is_empty() {
            break;
        }
        let has_lists = match Document::in_tree(objects, tree, path.trim_end_matches('/'))? {
            Ok(file) => file.is_some_and(|file| Format::is_evidently_aggregator(path, &file.bytes)),
            Err(_) => {
                path.ends_with('/')
                    && SetFiles::in_tree(objects, tree, Some(path))?
                        .map_or(true, |set| set.is_some_and(|set| set.has_lists()))
            }
        };
        found.extend(has_lists.then(|| path.to_owned()));
    }
    Ok(found)
}

/// The set of one commit.
#[derive(Serialize, Deserialize)]
pub struct ReadSet {
    pub commit: CommitId,
    pub configured: Option<String>,
}

impl EngineCall for ReadSet {
    type Reply = Found<Option<SetFiles>>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        SetFiles::in_tree(
            objects,
            objects.tree_of(self.commit)?,
            self.configured.as_deref(),
        )
    }
}
