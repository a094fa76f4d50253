//! The programs that a confined process can run.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

/// Not all of `/usr`: `/usr/local/etc` and `/usr/src` are common homes for a server's key.
pub(super) const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share/git-core",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/libexec",
    "/usr/local/share/git-core",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/dev/urandom",
];

/// An installed program. Its size and date tell its versions apart without starting it.
#[derive(Debug, Clone, Serialize)]
pub struct Program {
    pub path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl Program {
    /// The first `name` on `PATH` that can run confined. A version manager's shim cannot: it is a
    /// script that needs the user's home folder.
    pub fn find(name: &str) -> Option<Self> {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|folder| folder.join(name))
            .filter(|path| path.is_absolute())
            .find_map(Self::at)
    }

    fn at(found: PathBuf) -> Option<Self> {
        let real = found.canonicalize().ok()?;
        let file = real.metadata().ok().filter(|file| file.is_file())?;
        if !is_system(&real) && !is_binary(&real) {
            return None;
        }
        Some(Self {
            // Some system programs act by the name that they are called by. Any other link, such
            // as a virtual environment's, would have the program look for files beside it.
            path: if is_system(&found) { found } else { real },
            size: file.len(),
            modified: file.modified().ok(),
        })
    }

    /// What it reads besides the system's folders: itself and the libraries installed with it.
    pub fn files(&self) -> Vec<PathBuf> {
        let Ok(real) = self.path.canonicalize() else {
            return Vec::new();
        };
        // Debian's Python imports its `sitecustomize` from there.
        let python = real
            .file_name()
            .and_then(|name| name.to_str())
            .filter(|name| name.starts_with("python3."))
            .map(|name| Path::new("/etc").join(name));
        let prefix = real
            .parent()
            .filter(|folder| folder.ends_with("bin"))
            .and_then(Path::parent);
        let libraries = prefix
            .into_iter()
            .flat_map(|prefix| ["lib", "lib64", "libexec"].map(|folder| prefix.join(folder)));
        libraries.chain(python).chain([real.clone()]).collect()
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn is_binary(path: &Path) -> bool {
    let mut start = [0; 4];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    // ELF, and macOS's plain and universal binaries.
    let marks = [
        *b"\x7fELF",
        [0xcf, 0xfa, 0xed, 0xfe],
        [0xca, 0xfe, 0xba, 0xbe],
    ];
    read.is_ok() && marks.contains(&start)
}
