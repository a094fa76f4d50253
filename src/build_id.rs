//! Tells one build of pinset from another. Two builds with the same version number can give
//! different verdicts.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::error::{IoContext, Result};

/// The running binary. On Linux the path still leads to it after an upgrade has replaced the file.
pub fn own_binary() -> Result<PathBuf> {
    match cfg!(target_os = "linux") {
        true => Ok("/proc/self/exe".into()),
        false => std::env::current_exe().doing("find pinset's own binary"),
    }
}

/// The length and checksum of the running binary, which are the same on every machine that runs it.
pub fn build_id() -> Result<(usize, u32)> {
    static ID: OnceLock<(usize, u32)> = OnceLock::new();
    if let Some(id) = ID.get() {
        return Ok(*id);
    }
    let file = std::fs::File::open(own_binary()?).doing("open pinset's own binary")?;
    let mut reader = flate2::CrcReader::new(file);
    let length =
        std::io::copy(&mut reader, &mut std::io::sink()).doing("read pinset's own binary")?;
    Ok(*ID.get_or_init(|| (length as usize, reader.crc().sum())))
}
