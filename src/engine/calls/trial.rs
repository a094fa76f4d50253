//! Tries git and the fork's scripts in their sandbox, for `pinset doctor`.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineCall, MixEntry, TagOutcome};
use crate::error::Result;
use crate::git::{File, Mode, Node, Tree};
use crate::model::{Base, Pin, PinSource};

/// Merges two made-up pins, which add different lines at one place, onto a made-up tag. That takes
/// git, the resolver and every check.
#[derive(Serialize, Deserialize)]
pub struct Trial;

impl EngineCall for Trial {
    type Reply = TagOutcome;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<TagOutcome> {
        let objects = &engine.objects;
        let commit = |added: &str, parents: &[_]| {
            let content = format!("The first line.\n{added}The last line.\n");
            let (mode, blob) = (Mode::Plain, objects.write_blob(content.as_bytes())?);
            let mut tree = Tree::default();
            tree.put(b"trial.txt", Some(Node::File(File { mode, blob })));
            objects.write_commit(objects.write_tree(tree)?, parents, "A trial")
        };
        let base = Base {
            tag: "trial".parse()?,
            commit: commit("", &[])?,
        };
        let entry = |number: &str| -> Result<_> {
            let pin = Pin {
                repo: "pinset/trial".parse()?,
                source: PinSource::Pull(number.parse()?),
                follows: false,
                commit: commit(&format!("The line of pin {number}.\n"), &[base.commit])?,
                required: true,
                line: 1,
                has_namesake: false,
            };
            Ok(MixEntry {
                pin,
                skipped: false,
            })
        };
        engine.on_tag(&base, &[entry("1")?, entry("2")?])
    }
}
