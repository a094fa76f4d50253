//! The files of a configured tree, and which of them a unit includes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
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
    /// By a unit's include folders, which most units share.
    leads: RefCell<HashMap<Vec<String>, LeadsByFile>>,
}

type LeadsByFile = HashMap<Rc<str>, Leads>;

/// Where one file's own includes may lead.
#[derive(Default)]
struct Leads {
    paths: Vec<Rc<str>>,
    has_computed_include: bool,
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
    paths: HashSet<Rc<str>>,
    has_computed_include: bool,
}

impl Reach {
    pub fn meets(&self, changed: &BTreeSet<String>) -> bool {
        changed.iter().any(|path| {
            self.paths.contains(path.as_str()) || self.has_computed_include && is_header(path)
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|path| &**path)
    }

    pub fn into_paths(self) -> BTreeSet<String> {
        self.paths().map(String::from).collect()
    }
}

impl Sources {
    pub fn list(checkout: &Path) -> Result<Self> {
        let root = checkout.canonicalize().doing("find the checkout")?;
        let mut by_name = HashMap::<_, Vec<_>>::default();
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
            leads: RefCell::default(),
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
        let mut leads = self.leads.borrow_mut();
        let known = leads.entry(folders.clone()).or_default();
        let mut pending: Vec<Rc<str>> = unit.roots().map(Rc::from).collect();
        let mut reach = Reach::default();
        reach.paths.extend(pending.iter().cloned());
        while let Some(file) = pending.pop() {
            let leads = known
                .entry(file)
                .or_insert_with_key(|file| self.leads_of(file, &folders));
            reach.has_computed_include |= leads.has_computed_include;
            let paths = leads.paths.iter().cloned();
            pending.extend(paths.filter(|path| reach.paths.insert(path.clone())));
        }
        reach
    }

    fn leads_of(&self, file: &str, folders: &[String]) -> Leads {
        let mut leads = Leads::default();
        let Some(real) = self.real_path(file) else {
            return leads;
        };
        leads.paths.push(real.into());
        let own_folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        for include in self.includes(file).iter() {
            let (Include::Named(name) | Include::Probed(name)) = include else {
                leads.has_computed_include = true;
                continue;
            };
            // Most names are the system's. Only a deleted header can make one of those matter.
            if self.namesakes(name).is_empty() && !name.contains('.') {
                continue;
            }
            // CMake writes these for unity builds and precompiled headers.
            if name.starts_with('/') {
                leads.paths.extend(in_checkout("/", name).map(Rc::from));
                continue;
            }
            let folders = [own_folder]
                .into_iter()
                .chain(folders.iter().map(String::as_str));
            let paths = folders.filter_map(|folder| normal(&format!("{folder}/{name}")));
            leads.paths.extend(paths.map(Rc::from));
        }
        leads
    }

    /// With every link followed. `None` if nothing is there, or it lies outside the tree.
    fn real_path(&self, path: &str) -> Option<String> {
        self.namesakes(path).first()?;
        let real = self.root.join(path).canonicalize().ok()?;
        Some(real.strip_prefix(&self.root).ok()?.to_str()?.into())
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
