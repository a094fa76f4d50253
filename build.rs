//! Names the source that this binary is made from. Two builds of the same source then share their
//! verdicts and remembered results, and builds of different sources share none.

use std::error::Error;
use std::path::Path;

const SOURCES: [&str; 4] = ["src", "templates", "presets", "Cargo.lock"];

fn main() -> Result<(), Box<dyn Error>> {
    let (mut checksum, mut length) = (crc32fast::Hasher::new(), 0);
    for source in SOURCES.into_iter().filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={source}");
        for entry in walkdir::WalkDir::new(source).sort_by_file_name() {
            let entry = entry?;
            // Editors and file managers leave hidden files about.
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if entry.file_type().is_file() && !is_hidden {
                let content = std::fs::read(entry.path())?;
                checksum.update(entry.path().as_os_str().as_encoded_bytes());
                checksum.update(&content);
                length += content.len();
            }
        }
    }
    let checksum = checksum.finalize();
    println!("cargo::rustc-env=PINSET_SOURCE_ID=source-{length:08x}{checksum:08x}");
    Ok(())
}
