//! Reaching a verdict on a head: gather, evaluate unless that was done before, and read the
//! inputs again.

use std::pin::pin;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::Check;
use super::state::{Basis, Trouble};
use crate::collect::{self, Collected, Options, Snapshot, Source};
use crate::error::{Error, Result};
use crate::github::CheckState;
use crate::model::Exemption;
use crate::report::Report;

/// A quicker answer needs no "queued" before it.
const PATIENCE: Duration = Duration::from_secs(1);
/// Inputs that could not be evaluated are left alone this long, unless someone asks.
const TROUBLE_PAUSE: TimeDelta = TimeDelta::hours(1);

pub(super) enum Judgement {
    Reached(Box<Outcome>),
    /// It needs a simulation, and every seat for one is taken.
    NeedsSeat,
    /// An input moved meanwhile, so the result is about the past.
    Overtaken,
}

#[expect(clippy::large_enum_variant, reason = "a job has only one")]
pub(super) enum Outcome {
    Unrelated,
    Disabled,
    Report {
        report: Report,
        /// None if the set could not be read.
        from: Option<(Source, Snapshot)>,
        fingerprint: String,
        /// The stored run, if the report is an earlier one.
        run: Option<String>,
    },
    Trouble(Trouble),
}

/// What the check found, for those who act on it afterwards.
pub enum Seen<'a> {
    Unrelated,
    Disabled,
    Broken(&'a Report),
    Checked {
        source: &'a Source,
        snapshot: &'a Snapshot,
        report: &'a Report,
    },
    Trouble(&'a Error),
}

impl Outcome {
    pub fn seen(&self) -> Seen<'_> {
        match self {
            Self::Unrelated => Seen::Unrelated,
            Self::Disabled => Seen::Disabled,
            Self::Report { report, from, .. } => match from {
                Some((source, snapshot)) => Seen::Checked {
                    source,
                    snapshot,
                    report,
                },
                None => Seen::Broken(report),
            },
            Self::Trouble(trouble) => Seen::Trouble(&trouble.error),
        }
    }
}

impl Check<'_> {
    /// On `Reached`, this job is the head's one publisher.
    pub(super) async fn judge(&mut self) -> Result<Judgement> {
        let mut fingerprint = None;
        let outcome = match self.evaluate(&mut fingerprint).await {
            Ok(Judgement::Reached(outcome)) => outcome,
            Ok(other) => return Ok(other),
            Err(error) if self.work.is_last_try(&error) => {
                self.work.recover(&error);
                Box::new(Outcome::Trouble(Trouble::new(error, fingerprint)))
            }
            Err(error) => {
                if self.is_outdated() {
                    // GitHub may be what failed, and the first error says more.
                    let _ = self.open(CheckState::Queued).await;
                }
                return Err(error);
            }
        };
        self.hold_head().await?;
        let now = self.head.subject.locate(self.repo).await?;
        Ok(match now.as_ref() == Some(&self.head) {
            true => Judgement::Reached(outcome),
            false => Judgement::Overtaken,
        })
    }

    /// `evaluating` is the inputs' fingerprint for as long as a failure would be their fault.
    async fn evaluate(&mut self, evaluating: &mut Option<String>) -> Result<Judgement> {
        let reached = |outcome| Ok(Judgement::Reached(Box::new(outcome)));
        if self.work.keeps_dying() && self.state.basis.is_none() {
            return Err(Error::trouble(
                "this check was interrupted again and again",
                "look in pinset's log for a crash, and check that its machine has enough memory",
            ));
        }
        let source = self.work.source(self.repo).await?;
        let (subject, options) = (self.head.to_evaluate(self.repo), Options::default());
        let snapshot = match self
            .patiently(collect::collect(&source, &subject, &options))
            .await?
        {
            Collected::Exempt(Exemption::Unrelated) => return reached(Outcome::Unrelated),
            Collected::Exempt(Exemption::Disabled) => return reached(Outcome::Disabled),
            Collected::Broken(report) => {
                let fingerprint = report.digest()?;
                return reached(Outcome::Report {
                    run: self.earlier_run(&fingerprint).await?.map(|(id, _)| id),
                    report: *report,
                    from: None,
                    fingerprint,
                });
            }
            Collected::Ready(snapshot) => *snapshot,
        };

        let fingerprint = snapshot.fingerprint()?;
        if let Some(trouble) = self.recent_trouble(&fingerprint) {
            return reached(Outcome::Trouble(trouble));
        }
        let (run, report) = match self.earlier_run(&fingerprint).await? {
            Some((id, report)) => (Some(id), report),
            None if !self.work.may_simulate() => {
                self.open(CheckState::Queued).await?;
                return Ok(Judgement::NeedsSeat);
            }
            None => {
                self.open(CheckState::InProgress).await?;
                *evaluating = Some(fingerprint.clone());
                let report = collect::evaluate(&source, &snapshot).await?;
                *evaluating = None;
                self.hold_head().await?;
                match collect::collect(&source, &subject, &options).await? {
                    Collected::Ready(now) if now.fingerprint()? == fingerprint => (None, report),
                    _ => return Ok(Judgement::Overtaken),
                }
            }
        };
        reached(Outcome::Report {
            report,
            from: Some((source, snapshot)),
            fingerprint,
            run,
        })
    }

    /// Waits for `gathering`, and meanwhile stops an outdated verdict from counting.
    async fn patiently<T>(&mut self, gathering: impl Future<Output = Result<T>>) -> Result<T> {
        let mut gathering = pin!(gathering);
        match tokio::time::timeout(PATIENCE, &mut gathering).await {
            Ok(gathered) => gathered,
            Err(_) if self.is_outdated() => {
                let (gathered, opened) = tokio::join!(gathering, self.open(CheckState::Queued));
                opened.and(gathered)
            }
            Err(_) => gathering.await,
        }
    }

    /// Whether it is known, without gathering, that the check on GitHub should not be relied on.
    fn is_outdated(&self) -> bool {
        let target_moved = self.state.head.target != self.head.target;
        self.state.basis.is_none()
            || self.work.is_forced()
            || (target_moved && !self.state.is_untouched())
    }

    async fn open(&mut self, state: CheckState) -> Result<()> {
        let _shield = self.work.publishing().await?;
        self.save(|state| state.basis = None).await?;
        self.runs().open(state).await
    }

    async fn hold_head(&self) -> Result<()> {
        self.work.hold(&format!("head/{}", self.head.commit)).await
    }

    async fn earlier_run(&self, fingerprint: &str) -> Result<Option<(String, Report)>> {
        match &self.state.basis {
            Some(Basis::Run { snapshot, id })
                if snapshot == fingerprint && !self.work.is_forced() =>
            {
                let run = self.work.app.store.run(id).await?;
                Ok(run.map(|run| (run.id, run.report)))
            }
            _ => Ok(None),
        }
    }

    fn recent_trouble(&self, fingerprint: &str) -> Option<Trouble> {
        let Some(Basis::Trouble(trouble)) = &self.state.basis else {
            return None;
        };
        let stands = trouble.snapshot.as_deref() == Some(fingerprint)
            && Utc::now() - trouble.at < TROUBLE_PAUSE
            && !self.work.is_forced();
        stands.then(|| trouble.clone())
    }
}
