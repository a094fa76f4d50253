//! A piece of work that the engine does for another module.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Engine;
use crate::error::Result;

/// To be made, a call must also be listed in `EngineRequest`.
pub trait EngineCall: Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Whether the caller reads the trees and commits that the call made.
    const KEEPS_OBJECTS: bool = true;

    fn perform(self, engine: &Engine) -> Result<Self::Reply>;

    /// An existing folder that the call may write to.
    fn writes(&self) -> Option<&Path> {
        None
    }
}
