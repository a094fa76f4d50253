//! Keeps in the engine's cache what another module worked out from several calls.

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::call::EngineCall;
use crate::engine::disk_cache::Key;
use crate::error::Result;

/// The answer that `Remember` was last given for `question`, under the same scripts.
#[derive(Serialize, Deserialize)]
pub struct Recall {
    pub question: String,
}

#[derive(Serialize, Deserialize)]
pub struct Remember {
    /// All that the answer depends on, but for the scripts and the versions of pinset and git.
    pub question: String,
    pub answer: String,
}

impl EngineCall for Recall {
    type Reply = Option<String>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        Ok(key(engine, &self.question)?.and_then(|key| engine.memo.load(&key)))
    }
}

impl EngineCall for Remember {
    type Reply = ();
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<()> {
        if let Some(key) = key(engine, &self.question)? {
            engine.memo.save(&key, &self.answer);
        }
        Ok(())
    }
}

fn key(engine: &Engine, question: &str) -> Result<Option<Key>> {
    let question = (engine.scripts.identity(), question);
    engine.memo.key("remembered", &question)
}
