//! Runs the fork's own scripts, which outrank the built-in model of them.

mod callers;
mod change;
mod checkout;
mod checks;
mod choice;
mod comparison;
mod findings;
mod folder;
mod fork_files;
mod index;
mod leftovers;
mod output;
mod pool;
mod resolver;
mod settled;

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

pub use change::ModelledEdit;
pub(super) use change::Side;
pub use checks::MISSING_SCRIPT_RULE;
pub use choice::{ForkScripts, Nightly};
pub use folder::{Origin, ScriptFolder};
pub(super) use pool::Checkouts;

use self::checkout::Checkout;
use super::Engine;
use super::disk_cache::Key;
use crate::config::{NightlyRule, NightlyRules, ScriptCommand};
use crate::error::{Error, Result};
use crate::model::CommitId;

/// One version of the fork's scripts, ready to run.
pub(super) struct Scripts {
    nightly: Nightly,
    checkouts: Arc<Checkouts>,
    /// Stands for the scripts' contents, their interpreters, and which of them are called.
    identity: Key,
    /// A script that hangs on one merge would hang on every other, so the first error ends all.
    failure: OnceLock<Error>,
}

impl Scripts {
    pub fn new(nightly: Nightly, checkouts: Arc<Checkouts>) -> Result<Self> {
        let workflow = (&nightly.missing, &nightly.uncalled);
        // An unconfined script can read anything, so nothing that it decided is ever used again.
        let occasion = nightly.unconfined.then(SystemTime::now);
        let all = (
            &nightly.folder.files,
            checkouts.programs(),
            workflow,
            occasion,
        );
        let all = postcard::to_stdvec(&all).map_err(Error::bug)?;
        Ok(Self {
            identity: Sha256::digest(all).into(),
            failure: OnceLock::new(),
            nightly,
            checkouts,
        })
    }

    pub fn rules(&self) -> &NightlyRules {
        &self.nightly.rules
    }

    /// Differs whenever a script, or a program that runs one, does.
    pub fn identity(&self) -> &Key {
        &self.identity
    }

    /// Belongs in the key of every remembered answer that a merge went into.
    pub fn resolver_key(&self) -> (&NightlyRule, Option<&Key>) {
        let rule = &self.rules().resolver;
        (rule, rule.command().map(|_| &self.identity))
    }

    /// Belongs in the key of every remembered answer of the built-in contract and checks.
    pub fn model_key(&self) -> impl serde::Serialize {
        let rules = self.rules();
        let off = [&rules.contract, &rules.merge_checks].map(|rule| *rule == NightlyRule::Off);
        (self.resolver_key(), off)
    }

    fn path_of(&self, command: &ScriptCommand) -> String {
        match command.scripts().next() {
            Some(name) => self.nightly.folder.path_of(name),
            None => command.name().into(),
        }
    }
}

impl Engine {
    /// Lends `work` a checkout, with this engine's scripts as `{scripts}`. `work` must not ask the
    /// memo: whoever is working on that answer may be waiting for a checkout. `pin` is the one to be merged.
    fn in_checkout<T>(
        &self,
        pin: Option<CommitId>,
        work: impl FnOnce(&mut Checkout) -> Result<T>,
    ) -> Result<T> {
        let scripts = &self.scripts;
        scripts.checkouts.lend(pin, |checkout| {
            if let Some(error) = scripts.failure.get() {
                return Err(error.clone());
            }
            self.objects.flush()?;
            checkout
                .install(&self.objects, &scripts.nightly.folder)
                .and_then(|()| work(checkout))
                .inspect_err(|error| {
                    let _ = scripts.failure.set(error.clone());
                    // A script that was stopped may have filled the disk. The first error counts.
                    let _ = checkout.discard();
                })
        })
    }
}
