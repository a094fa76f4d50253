//! The other files that git-aggregator's lists are made of: those of a folder of lists, ak's
//! `frozen.yaml`, and the patches that commands apply.

use std::path::Path;

use super::document::{Document, Found, problem};
use crate::config::DEFAULT_HOST;
use crate::error::Result;
use crate::git::{Node, Objects};
use crate::model::TreeId;
use crate::pinfile::Format;
use crate::pinfile::aggregator::{FROZEN_NAME, ListFile, Variables, is_spec, normalized};

const MAX_FILES: usize = 500;
const MAX_BYTES: usize = 16 << 20;

/// The folder of the file of lists, from which all paths here start.
pub(super) enum ListFolder<'a> {
    OnDisk(&'a Path),
    InTree(&'a Objects, TreeId, &'a str),
}

/// As a shell matches a glob.
pub fn glob_matches(pattern: &str, path: &str) -> bool {
    let glob = globset::GlobBuilder::new(pattern)
        .literal_separator(true)
        .build();
    let is_hidden = |path: &str| {
        path.rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with('.'))
    };
    pattern == path
        || is_hidden(pattern) == is_hidden(path)
            && glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

impl ListFolder<'_> {
    /// Sorted by their paths.
    pub fn companions(&self, main: &Document) -> Result<Found<Vec<Document>>> {
        if Format::of(&main.path, &main.bytes) != Format::Aggregator {
            return Ok(Ok(Vec::new()));
        }
        let mut found = Vec::new();
        let own: &[&str] = match &main.path {
            path if path.ends_with('/') => &["*.yml", "*.yaml"],
            path if is_spec(path) => &[FROZEN_NAME],
            _ => &[],
        };
        if let Err(problem) = self.add(own.iter().copied(), &main.path, &mut found)? {
            return Ok(Err(problem));
        }
        let unset = Variables::default().keeping_unset();
        let files = found
            .iter()
            .chain([main])
            .filter_map(|file| ListFile::parse(&file.path, &file.bytes, DEFAULT_HOST, &unset).ok());
        let patterns: Vec<_> = files.flat_map(|file| file.patch_patterns()).collect();
        let added = self.add(patterns.iter().map(String::as_str), &main.path, &mut found)?;
        found.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(added.map(|()| found))
    }

    fn add<'p>(
        &self,
        patterns: impl Iterator<Item = &'p str>,
        main: &str,
        found: &mut Vec<Document>,
    ) -> Result<Found<()>> {
        for pattern in patterns {
            for path in self.matching(pattern)? {
                if found.iter().any(|known| known.path == path) {
                    continue;
                }
                match self.read(&path)? {
                    Ok(file) => found.extend(file),
                    Err(problem) => return Ok(Err(problem)),
                }
                if found.len() > MAX_FILES
                    || found.iter().map(|file| file.bytes.len()).sum::<usize>() > MAX_BYTES
                {
                    let cause = format!("the lists need more than {MAX_FILES} files or 16 MiB");
                    return Ok(Err(problem(
                        main,
                        &cause,
                        "put large patches on a branch, and merge that",
                    )));
                }
            }
        }
        Ok(Ok(()))
    }

    fn matching(&self, pattern: &str) -> Result<Vec<String>> {
        let mut paths = vec![String::new()];
        for part in pattern.split('/') {
            for folder in std::mem::take(&mut paths).into_iter().take(MAX_FILES) {
                let mut names = vec![part.to_owned()];
                if part.contains(['*', '?', '[']) {
                    names = self.names(&folder)?;
                    names.retain(|name| glob_matches(part, name));
                }
                paths.extend(
                    names
                        .iter()
                        .map(|name| normalized(&format!("{folder}/{name}"))),
                );
            }
        }
        Ok(paths)
    }

    fn node(objects: &Objects, tree: TreeId, path: &str) -> Result<Option<Node>> {
        match normalized(path).as_str() {
            "" => Ok(Some(Node::Folder(tree))),
            path => objects.node(tree, &path.into()),
        }
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        match *self {
            Self::OnDisk(root) => {
                let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
                Ok(entries
                    .filter_map(|entry| entry.file_name().into_string().ok())
                    .collect())
            }
            Self::InTree(objects, tree, root) => {
                let Some(folder) =
                    Self::node(objects, tree, &format!("{root}/{folder}"))?.and_then(Node::folder)
                else {
                    return Ok(Vec::new());
                };
                Ok(objects
                    .tree(folder)?
                    .entries()
                    .iter()
                    .map(|entry| String::from_utf8_lossy(&entry.name).into())
                    .collect())
            }
        }
    }

    fn read(&self, path: &str) -> Result<Found<Option<Document>>> {
        match *self {
            Self::OnDisk(root) if !root.join(path).is_file() => Ok(Ok(None)),
            Self::OnDisk(root) => {
                Document::load(&root.join(path), path).map(|file| file.within_limit().map(Some))
            }
            Self::InTree(objects, tree, root) => {
                let whole = normalized(&format!("{root}/{path}"));
                if Self::node(objects, tree, &whole)?
                    .and_then(Node::file)
                    .is_none()
                {
                    return Ok(Ok(None));
                }
                let file = Document::in_tree(objects, tree, &whole)?;
                Ok(file.map(|file| {
                    file.map(|file| Document {
                        path: path.into(),
                        ..file
                    })
                }))
            }
        }
    }
}
