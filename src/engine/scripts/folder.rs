//! `{scripts}`: the regular files that lie directly beside the pin file.

use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::git::{File, Mode, Node, Objects, blob_id};
use crate::model::{CommitId, TreeId};
use crate::pinfile;

/// Larger files are left out. They are no scripts, and a pin file may lie among downloads.
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_FILES: usize = 2000;

/// The files by their ids. It is stored with a run, so it holds no content.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ScriptFolder {
    /// The pin file's path, as reports show it.
    pub set_path: String,
    pub origin: Origin,
    /// Sorted by name.
    pub files: Vec<(String, File)>,
}

/// Where the files' contents are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// In a commit that the engine can read.
    #[default]
    Commit,
    /// In git's merge of a head into its target, which may hold contents that neither has.
    Merge {
        target: CommitId,
        head: CommitId,
    },
    Disk(PathBuf),
}

impl ScriptFolder {
    pub fn in_tree(
        objects: &Objects,
        tree: TreeId,
        set_path: &str,
        origin: Origin,
    ) -> Result<Self> {
        let folder = match set_path.rsplit_once('/') {
            Some((folder, _)) => objects.node(tree, &folder.into())?.and_then(Node::folder),
            None => Some(tree),
        };
        let folder = folder.map(|id| objects.tree(id)).transpose()?;
        let mut files = Vec::new();
        for entry in folder.unwrap_or_default().entries() {
            // git checks out no such name, and writing one would leave the folder.
            let name = str::from_utf8(&entry.name).ok();
            let name = name.filter(|name| !matches!(*name, "" | "." | "..") && !name.contains('/'));
            if let (Some(name), Node::File(file)) = (name, entry.node)
                && file.is_regular()
                && objects.blob_size(file.blob)? as u64 <= MAX_FILE_BYTES
            {
                files.push((name.to_owned(), file));
                check_count(files.len(), set_path)?;
            }
        }
        Ok(Self {
            set_path: set_path.into(),
            origin,
            files,
        })
    }

    pub fn on_disk(dir: &Path, set_path: &str) -> Result<Self> {
        let entries = std::fs::read_dir(dir).doing(format_args!("list {}", dir.display()))?;
        let mut files = Vec::new();
        for entry in entries.flatten() {
            // What cannot be read here, a script could not read either.
            if let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata())
                && found.is_file()
                && found.len() <= MAX_FILE_BYTES
                && let Ok(content) = std::fs::read(entry.path())
            {
                let mode = match found.permissions().mode() & 0o100 {
                    0 => Mode::Plain,
                    _ => Mode::Executable,
                };
                let blob = blob_id(&content)?;
                files.push((name, File { mode, blob }));
                check_count(files.len(), set_path)?;
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self {
            set_path: set_path.into(),
            origin: Origin::Disk(dir.into()),
            files,
        })
    }

    pub fn get(&self, name: &str) -> Option<File> {
        let found = self.files.iter().find(|(known, _)| known == name);
        found.map(|&(_, file)| file)
    }

    pub fn path_of(&self, name: &str) -> String {
        pinfile::beside(&self.set_path, name)
    }

    /// Fills `dir`, which is empty.
    pub(super) fn write_to(&self, objects: &Objects, dir: &Path) -> Result<()> {
        if let Origin::Merge { target, head } = self.origin
            && self
                .files
                .iter()
                .any(|(_, file)| objects.blob_size(file.blob).is_err())
        {
            objects.merge(target, head)?;
        }
        for (name, file) in &self.files {
            let path = self.path_of(name);
            let content = match &self.origin {
                Origin::Commit | Origin::Merge { .. } => objects.blob(file.blob)?,
                Origin::Disk(source) => {
                    let content = std::fs::read(source.join(name)).ok();
                    // A log beside the pin file may have grown since it was listed. It is left
                    // out, so that nothing is remembered under contents that did not make it.
                    match content.filter(|content| blob_id(content) == Ok(file.blob)) {
                        Some(content) => content,
                        None if is_source(name, *file) => return Err(changed(&path)),
                        None => continue,
                    }
                }
            };
            let mode = match file.mode {
                Mode::Executable => 0o755,
                _ => 0o644,
            };
            let mut options = std::fs::OpenOptions::new();
            options
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(dir.join(name))
                .and_then(|mut copy| copy.write_all(&content))
                .doing(format_args!("copy {path}"))?;
        }
        Ok(())
    }
}

fn is_source(name: &str, file: File) -> bool {
    file.mode == Mode::Executable || name.ends_with(".py") || name.ends_with(".sh")
}

fn changed(path: &str) -> Error {
    Error::trouble(format!("{path} changed during the run"), "run it again")
}

fn check_count(files: usize, set_path: &str) -> Result<()> {
    if files > MAX_FILES {
        return Err(Error::input(
            format!("more than {MAX_FILES} files lie beside {set_path}"),
            "keep the pin file and its scripts in a folder of their own",
        ));
    }
    Ok(())
}
