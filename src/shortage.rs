//! What a machine can run out of. Each makes a sound clone look damaged, or git look missing.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortage {
    Disk,
    Descriptors,
    Memory,
    Processes,
}

impl Shortage {
    /// The one that a message of the system, git or libgit2 names. git is run in the C locale.
    pub fn named_in(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let signs = [
            ("no space left", Self::Disk),
            ("quota exceeded", Self::Disk),
            ("out of diskspace", Self::Disk),
            ("too many open files", Self::Descriptors),
            ("out of memory", Self::Memory),
            ("cannot allocate memory", Self::Memory),
            ("resource temporarily unavailable", Self::Processes),
        ];
        signs
            .into_iter()
            .find_map(|(sign, shortage)| message.contains(sign).then_some(shortage))
    }

    /// libgit2 takes a pack that it cannot open for one that lacks the object, and says no more.
    pub fn of_descriptors() -> Option<Self> {
        // Other threads may have closed a few since.
        let spare: std::io::Result<Vec<_>> = (0..8).map(|_| std::io::pipe()).collect();
        Self::named_in(&spare.err()?.to_string())
    }

    pub fn hint(self) -> &'static str {
        match self {
            Self::Disk => "free some disk space and try again",
            Self::Descriptors => "raise the limit on open files (ulimit -n) and try again",
            Self::Memory => "free some memory or raise its limit (ulimit -v), and try again",
            Self::Processes => {
                "raise the limits on processes and memory (ulimit -u, -v) and try again"
            }
        }
    }
}
