//! The test kit: real git repositories, a stand-in GitHub, and the real binary. All of it is
//! synchronous. The demo and the benchmarks include it too, and each user needs only a part.
//!
//! ```ignore
//! let world = Fixture::new();
//! let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
//! let run = world.github.pinset().run(&["sim", "--repo", FORK, "--pr", &pr.number.to_string()]);
//! assert!(run.expect(0).stdout.contains("b3"));
//! ```

#![allow(dead_code, unused_imports)]

pub mod aggregator;
pub mod binary;
pub mod fixture;
pub mod github;
pub mod nightly;
pub mod repo;
pub mod server;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use binary::{Pinset, Run};
pub use fixture::{FORK, Fixture, SET, UPSTREAM, numbered_lines, pin_file};
pub use github::{Event, Fault, GitHub, Hosted, Pr};
pub use repo::{Oid, Repo};

/// Polls until `look` finds something. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Where the npm packages that some ignored tests need are installed.
pub fn node_modules() -> PathBuf {
    let path = std::env::var_os("PINSET_TEST_NODE_MODULES");
    path.expect("set PINSET_TEST_NODE_MODULES, as .ci/run does")
        .into()
}
