//! Switches that make the stand-in fail as GitHub does. Patterns are those of `Logged::is`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::super::wait_for;
use super::state::{Caller, Lag, Logged};
use super::{GitHub, Hosted, rest};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// Refuses with this status, and does nothing.
    Status(u16),
    /// The same, with this message.
    Says(u16, &'static str),
    /// The secondary rate limit: 403 or 429, with `retry-after` in seconds if given.
    RateLimit(u16, Option<u64>),
    /// Does nothing and never answers. Shorten PINSET_GITHUB_TIMEOUT.
    Hang,
    /// Carries the request out, then answers 504.
    DoneBut504,
    /// Carries the request out, then never answers.
    DoneButHang,
    /// Answers 504, and carries a write out at the next `GitHub::land_late_writes`.
    Late504,
    /// Never answers, and carries a write out at the next `GitHub::land_late_writes`.
    LateHang,
    /// Answers 200 with a page of HTML, as a captive proxy would.
    Garbage,
    /// Ends the answer just after these bytes, if it holds them.
    CutAfter(&'static str),
}

#[derive(Default)]
pub struct Faults {
    planned: Vec<(String, usize, Fault)>,
    random: Option<(fastrand::Rng, f64, Vec<Fault>)>,
    holds: Vec<(String, Arc<Gate>)>,
    /// Writes that have failed for the client and are yet to take effect, oldest first.
    pub late: Vec<Logged>,
}

#[derive(Default)]
pub struct Gate {
    pub waiting: AtomicUsize,
    pub open: CancellationToken,
}

/// Keeps matching requests waiting, before they are carried out, until it is dropped.
pub struct Hold(Arc<Gate>);

impl Hold {
    #[track_caller]
    pub fn wait_until_reached(&self) {
        wait_for("a held request", || {
            (self.0.waiting.load(Ordering::SeqCst) > 0).then_some(())
        });
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.open.cancel();
    }
}

impl GitHub {
    /// Fails the next `times` matching requests; `usize::MAX` until `heal`.
    pub fn fail(&self, pattern: &str, times: usize, fault: Fault) {
        self.shared
            .lock()
            .faults
            .planned
            .push((pattern.into(), times, fault));
    }

    /// Fails this share of all requests, each in one of these ways.
    pub fn fail_randomly(&self, seed: u64, share: f64, faults: &[Fault]) {
        self.shared.lock().faults.random =
            Some((fastrand::Rng::with_seed(seed), share, faults.into()));
    }

    pub fn hold(&self, pattern: &str) -> Hold {
        let gate = Arc::<Gate>::default();
        self.shared
            .lock()
            .faults
            .holds
            .push((pattern.into(), gate.clone()));
        Hold(gate)
    }

    /// How many writes wait for `land_late_writes`.
    pub fn late_writes(&self) -> usize {
        self.shared.lock().faults.late.len()
    }

    /// Carries out the writes that met `Late504` or `LateHang`, oldest first, and counts them.
    pub fn land_late_writes(&self) -> usize {
        let mut state = self.shared.lock();
        let late = std::mem::take(&mut state.faults.late);
        for write in &late {
            // Nobody waits for the answer, and GitHub may by now refuse the write.
            let _ = rest::route(&mut state, write);
        }
        late.len()
    }

    /// Carries out a write as `installation` would, and gives the answer.
    pub fn write_as_app(&self, installation: u64, method: &str, path: &str, body: Value) -> Value {
        let mut state = self.shared.lock();
        let granted = &state.installations[&installation];
        let write = Logged {
            method: method.into(),
            path: path.into(),
            headers: Default::default(),
            body,
            caller: Caller::Installation {
                id: installation,
                repos: granted.repos.clone(),
                permissions: granted.permissions.clone(),
            },
            status: 0,
            charged: false,
            answer: Value::Null,
        };
        let reply = rest::route(&mut state, &write).unwrap();
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    /// Ends every failure, rate limit and lag. Late writes keep waiting.
    pub fn heal(&self) {
        let mut state = self.shared.lock();
        state.faults.planned.clear();
        state.faults.random = None;
        state.rate_limit = None;
        for repo in state.repos.values_mut() {
            repo.lag = None;
        }
    }
}

impl Hosted {
    /// Until `catch_up`, the API shows the branches and pull requests as they are now: old heads,
    /// and 404 for what is new. Webhooks and git show the present.
    pub fn lag(&self) {
        self.with(|repo| {
            repo.lag = Some(Lag {
                branches: repo.branches.clone(),
                pulls: repo.pulls.clone(),
            })
        });
    }

    pub fn catch_up(&self) {
        self.with(|repo| repo.lag = None);
    }
}

impl Faults {
    pub fn gate(&self, request: &Logged) -> Option<Arc<Gate>> {
        let mut shut = self
            .holds
            .iter()
            .filter(|(_, gate)| !gate.open.is_cancelled());
        shut.find(|(pattern, _)| request.is(pattern))
            .map(|(_, gate)| gate.clone())
    }

    pub fn draw(&mut self, request: &Logged) -> Option<Fault> {
        for (pattern, times, fault) in &mut self.planned {
            if *times > 0 && request.is(pattern) {
                *times -= 1;
                return Some(*fault);
            }
        }
        let (rng, share, faults) = self.random.as_mut()?;
        (rng.f64() < *share).then(|| faults[rng.usize(..faults.len())])
    }
}
