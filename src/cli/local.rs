//! Finds the configuration and the set in the user's clone, with any edits not yet committed.

use std::path::Path;

use crate::collect::{Options, SetLocation};
use crate::config::{CONFIG_PATH, Config};
use crate::engine::{Document, SetFiles};
use crate::error::Result;
use crate::git::UserClone;
use crate::model::RepoName;
use crate::pinfile::{AGGREGATOR_PATHS, FOREIGN_FILES, PIN_FILE_NAME};

/// Fills in whichever of the two `options` lacks.
pub fn subject(
    clone: &UserClone,
    repo: Option<&RepoName>,
    options: &mut Options,
) -> Result<SetLocation> {
    let subject = |commit| SetLocation::Local {
        repo: repo.cloned(),
        commit,
    };
    let Some(root) = clone.work_tree() else {
        return clone.resolve("HEAD").map(subject);
    };
    if options.config.is_none() && root.join(CONFIG_PATH).exists() {
        options.config = Some(Document::load(&root.join(CONFIG_PATH), CONFIG_PATH)?);
    }
    if options.set.is_none() {
        let file = options
            .config
            .as_ref()
            .map(|file| (file.path.as_str(), file.bytes.as_slice()));
        let path =
            match Config::resolve(file, options.preset.as_deref(), repo.map(RepoName::name))?.set {
                None => SetFiles::only_one(clone.files_named(PIN_FILE_NAME)?)?
                    .or_else(|| other_file(root)),
                configured => configured,
            };
        if let Some(path) = path {
            options.load_set(&root.join(&path), &path)?;
        }
    }
    Ok(subject(None))
}

/// git-aggregator's file, or else that of a tool which pinset can only name.
pub fn other_file(root: &Path) -> Option<String> {
    let has_lists = |path: &&str| {
        let file = root.join(path);
        // One whose other files cannot be read is found too, so that the reason is told.
        file.exists() && SetFiles::load(&file, path).map_or(true, |set| set.has_lists())
    };
    let foreign = || {
        FOREIGN_FILES
            .into_iter()
            .find(|path| root.join(path).exists())
    };
    AGGREGATOR_PATHS
        .into_iter()
        .find(has_lists)
        .or_else(foreign)
        .map(Into::into)
}
