//! Finds the configuration and the set in the user's clone, with any edits not yet committed.

use crate::collect::{Options, SetLocation};
use crate::config::{CONFIG_PATH, Config};
use crate::engine::{Document, SetFiles};
use crate::error::Result;
use crate::git::UserClone;
use crate::model::RepoName;
use crate::pinfile::PIN_FILE_NAME;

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
                None => SetFiles::only_one(clone.files_named(PIN_FILE_NAME)?)?,
                configured => configured,
            };
        if let Some(path) = path {
            options.load_set(&root.join(&path), &path)?;
        }
    }
    Ok(subject(None))
}
