//! A few checkouts that the engine's threads share. Filling one costs far more than moving it to
//! a neighbouring tree, so each is used again and again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::ForkScripts;
use super::checkout::{Checkout, Resources, is_installed_program};
use crate::config::ScriptCommand;
use crate::error::Result;
use crate::model::CommitId;
use crate::sandbox::Program;

const MAX_CHECKOUTS: usize = 4;

/// As deep as git follows borrowed object folders.
const MAX_ALTERNATES_DEPTH: usize = 6;

pub(in crate::engine) struct Checkouts {
    resources: Arc<Resources>,
    shelf: Mutex<Shelf>,
    returned: Condvar,
}

/// The pin whose merge a checkout last held; `None` for a final tree, or for none yet.
type Holds = Option<CommitId>;

struct Shelf {
    /// The one used last comes last.
    idle: Vec<(Holds, Checkout)>,
    lent: Vec<Holds>,
}

impl Shelf {
    /// One pin's merges on neighbouring tags differ in a few files, and two pins' in hundreds. git
    /// hashes each newly written file again in every command, so a pin waits for its own checkout.
    fn place_for(&self, pin: Holds) -> Option<usize> {
        let idle = || self.idle.iter().map(|(holds, _)| *holds);
        let holders = |holds| {
            idle()
                .chain(self.lent.iter().copied())
                .filter(|held| *held == holds)
                .count()
        };
        let is_spare = |holds: Holds| pin.is_none() || holds.is_none() || holders(holds) > 1;
        idle()
            .rposition(|holds| holds == pin)
            .or_else(|| idle().rposition(is_spare))
            .or_else(|| (!self.idle.is_empty() && holders(pin) == 0).then_some(0))
    }
}

impl Checkouts {
    /// Starts nothing. The checkouts under `kept` are left there for the next run.
    pub fn new(
        scripts: &ForkScripts,
        scratch: &Path,
        kept: Option<&Path>,
        borrowed: &[PathBuf],
    ) -> Self {
        let mut names: Vec<_> = scripts.commands().map(ScriptCommand::program).collect();
        let (mut count, mut readable) = (0, Vec::new());
        if !names.is_empty() {
            // A script may start either, so their versions count too.
            names.extend(["git", "python3"]);
            count = std::thread::available_parallelism().map_or(1, usize::from);
            readable = with_alternates(borrowed);
        }
        let programs: BTreeMap<_, _> = names
            .into_iter()
            .filter(|name| is_installed_program(name))
            .filter_map(|name| Some((name.to_owned(), Program::find(name)?)))
            .collect();
        let object_dir = scratch.join("objects");
        readable.push(object_dir.clone());
        readable.extend(programs.values().flat_map(Program::files));
        let resources = Arc::new(Resources {
            programs,
            object_dir,
            readable,
            unconfined: scripts.nightly.unconfined,
        });
        let checkout = |number| {
            let name = format!("checkout-{number}");
            kept.and_then(|kept| Checkout::kept_in(kept.join(&name), resources.clone()))
                .unwrap_or_else(|| Checkout::new(scratch.join(name), resources.clone()))
        };
        Self {
            shelf: Mutex::new(Shelf {
                idle: (0..count.min(MAX_CHECKOUTS))
                    .map(|place| (None, checkout(place)))
                    .collect(),
                lent: Vec::new(),
            }),
            returned: Condvar::new(),
            resources,
        }
    }

    /// For a process that is about to confine itself, and can start no supervisor afterwards.
    pub fn start_supervisors(&mut self) -> Result<()> {
        let shelf = self.shelf.get_mut().unwrap_or_else(PoisonError::into_inner);
        shelf
            .idle
            .iter_mut()
            .try_for_each(|(_, checkout)| checkout.supervisor().map(drop))
    }

    pub(super) fn programs(&self) -> &BTreeMap<String, Program> {
        &self.resources.programs
    }

    pub(super) fn lend<T>(&self, pin: Holds, work: impl FnOnce(&mut Checkout) -> T) -> T {
        let mut shelf = self.shelf.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, mut checkout) = loop {
            match shelf.place_for(pin) {
                Some(place) => break shelf.idle.remove(place),
                None => {
                    shelf = self
                        .returned
                        .wait(shelf)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        };
        shelf.lent.push(pin);
        drop(shelf);
        let result = work(&mut checkout);
        let mut shelf = self.shelf.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = shelf.lent.iter().position(|lent| *lent == pin) {
            shelf.lent.swap_remove(place);
        }
        shelf.idle.push((pin, checkout));
        self.returned.notify_all();
        result
    }
}

/// `dirs`, and every object folder that they borrow from.
fn with_alternates(dirs: &[PathBuf]) -> Vec<PathBuf> {
    let (mut all, mut next) = (Vec::new(), dirs.to_vec());
    for _ in 0..MAX_ALTERNATES_DEPTH {
        for dir in std::mem::take(&mut next) {
            let listed = std::fs::read_to_string(dir.join("info/alternates")).unwrap_or_default();
            let lines = listed
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            next.extend(lines.map(|line| dir.join(line)));
            all.push(dir);
        }
    }
    all
}
