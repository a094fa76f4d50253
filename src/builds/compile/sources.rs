//! The files of a configured tree, and which of them a unit includes.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memchr::memmem;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::unit::{Unit, in_checkout, normal};
use crate::error::{IoContext, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Nothing may write to the checkout while this is in use.
pub struct Sources {
    root: PathBuf,
    /// The paths of all files, by their last component.
    by_name: HashMap<String, Vec<String>>,
    includes: RefCell<HashMap<String, Rc<[Include]>>>,
    digests: RefCell<HashMap<String, Option<[u8; 32]>>>,
    real_paths: RefCell<HashMap<String, Option<String>>>,
}

enum Include {
    Named(String),
    /// `__has_include` asks whether it is there.
    Probed(String),
    /// A macro gives the name.
    Computed,
}

/// What a unit may include, whichever way its conditions go.
#[derive(Default)]
pub struct Reach {
    /// Each path at which a header was looked for, so that a deleted one is among them.
    paths: BTreeSet<String>,
    has_computed_include: bool,
}

impl Reach {
    pub fn meets(&self, changed: &BTreeSet<String>) -> bool {
        changed
            .iter()
            .any(|path| self.paths.contains(path) || self.has_computed_include && is_header(path))
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.paths.iter()
    }

    pub fn into_paths(self) -> BTreeSet<String> {
        self.paths
    }
}

impl Sources {
    pub fn list(checkout: &Path) -> Result<Self> {
        let root = checkout.canonicalize().doing("find the checkout")?;
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for entry in WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .flatten()
        {
            let path = entry.path().strip_prefix(&root).ok().and_then(Path::to_str);
            if let Some(path) = path.filter(|_| !entry.file_type().is_dir()) {
                by_name
                    .entry(file_name(path).into())
                    .or_default()
                    .push(path.into());
            }
        }
        Ok(Self {
            root,
            by_name,
            includes: RefCell::default(),
            digests: RefCell::default(),
            real_paths: RefCell::default(),
        })
    }

    /// A build can leave a link to any file of the machine, so one that leads out is not read.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let real = self.root.join(path).canonicalize().ok()?;
        let about = real.metadata().ok()?;
        let fits = real.starts_with(&self.root) && about.is_file() && about.len() <= MAX_FILE_BYTES;
        fits.then(|| std::fs::read(real).ok())?
    }

    /// Counted from 1, and trimmed.
    pub fn line(&self, path: &str, number: u32) -> Option<String> {
        let bytes = self.read(path)?;
        let line = bytes
            .split(|&byte| byte == b'\n')
            .nth(number.checked_sub(1)? as usize)?;
        Some(
            String::from_utf8_lossy(line.trim_ascii())
                .chars()
                .take(400)
                .collect(),
        )
    }

    pub fn digest(&self, path: &str) -> Option<[u8; 32]> {
        let mut digests = self.digests.borrow_mut();
        let read = || self.read(path).map(|bytes| Sha256::digest(bytes).into());
        *digests.entry(path.into()).or_insert_with(read)
    }

    /// The size and date of one of the machine's files, which the sandbox shows at the same path.
    pub fn stamp(&self, path: &str) -> String {
        let about = std::fs::metadata(path).ok();
        format!(
            "{:?}",
            about.map(|about| (about.len(), about.modified().ok()))
        )
    }

    /// The files that have the same last component as `path`.
    pub fn namesakes(&self, path: &str) -> &[String] {
        self.by_name.get(file_name(path)).map_or(&[], Vec::as_slice)
    }

    /// The text decides, not the compiler, which would take as long as a small build.
    pub fn reach(&self, unit: &Unit) -> Reach {
        let folders = unit.include_folders();
        let mut pending: Vec<_> = unit.roots().collect();
        let mut reach = Reach::default();
        while let Some(file) = pending.pop() {
            if !reach.paths.insert(file.clone()) {
                continue;
            }
            let real = self
                .real_path(&file)
                .filter(|_| !self.namesakes(&file).is_empty());
            let Some(real) = real else {
                continue;
            };
            if real != file {
                pending.push(real);
            }
            let own_folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
            for include in self.includes(&file).iter() {
                let (Include::Named(name) | Include::Probed(name)) = include else {
                    reach.has_computed_include = true;
                    continue;
                };
                // Most names are the system's. Only a deleted header can make one of those matter.
                if self.namesakes(name).is_empty() && !name.contains('.') {
                    continue;
                }
                // CMake writes these for unity builds and precompiled headers.
                if name.starts_with('/') {
                    pending.extend(in_checkout("/", name));
                    continue;
                }
                let folders = [own_folder]
                    .into_iter()
                    .chain(folders.iter().map(String::as_str));
                let paths = folders.filter_map(|folder| normal(&format!("{folder}/{name}")));
                pending.extend(paths.filter(|path| !reach.paths.contains(path)));
            }
        }
        reach
    }

    /// With every link followed. `None` if nothing is there, or it lies outside the tree.
    fn real_path(&self, path: &str) -> Option<String> {
        let follow = || {
            let real = self.root.join(path).canonicalize().ok()?;
            Some(real.strip_prefix(&self.root).ok()?.to_str()?.into())
        };
        let mut known = self.real_paths.borrow_mut();
        known.entry(path.into()).or_insert_with(follow).clone()
    }

    /// The files that a `__has_include` in `path` could find.
    pub fn probed_by(&self, path: &str) -> Vec<String> {
        let mut found = Vec::new();
        for include in self.includes(path).iter() {
            if let Include::Probed(name) = include {
                found.extend_from_slice(self.namesakes(name));
            }
        }
        found
    }

    fn includes(&self, path: &str) -> Rc<[Include]> {
        let scan = || includes_in(&self.read(path).unwrap_or_default()).into();
        let mut known = self.includes.borrow_mut();
        known.entry(path.into()).or_insert_with(scan).clone()
    }
}

fn includes_in(text: &[u8]) -> Vec<Include> {
    let directive = |at: usize| {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        let rest = &text[at + "include".len()..];
        let rest = rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii();
        let before = text[start..at].trim_ascii();
        if before.ends_with(b"__has_") {
            let rest = String::from_utf8_lossy(rest);
            return Some(Include::Probed(rest.split(['"', '<', '>']).nth(1)?.into()));
        }
        let is_directive = before.strip_prefix(b"\xef\xbb\xbf").unwrap_or(before) == b"#";
        let rest = String::from_utf8_lossy(is_directive.then_some(rest)?);
        Some(
            match rest
                .trim_start_matches("_next")
                .trim_start()
                .strip_prefix(['"', '<'])
            {
                Some(name) => Include::Named(name.split(['"', '>']).next()?.into()),
                None => Include::Computed,
            },
        )
    };
    memmem::find_iter(text, b"include")
        .filter_map(directive)
        .collect()
}

pub fn is_header(path: &str) -> bool {
    let endings = [".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".def"];
    endings.iter().any(|ending| path.ends_with(ending))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
