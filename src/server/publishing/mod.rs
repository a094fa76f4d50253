//! Writing to GitHub so that doing it twice, late or after a crash does no harm.

pub mod check_runs;
pub mod late_writes;
