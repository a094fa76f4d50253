//! Collects a target's snapshot, simulates it, and stores the run and the decision.

mod outage;
mod writer;

use std::time::Duration;

use jiff::SignedDuration;

use crate::clock::if_slow;
use crate::collect::{self, Collected, Options, Snapshot};
use crate::config::CONFIG_PATH;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Exemption;
use crate::pinfile::{Format, PIN_FILE_NAME};
use crate::report::Report;
use crate::server::job::{SIM, Task};
use crate::server::job_context::JobContext;
use crate::server::locate::{announced_change, locate, presume};
use crate::server::records::check::{CheckRecord, Decision};
use crate::server::records::nightly_edits::{self, DirectEdits};
use crate::server::stored_run::StoredRun;
use crate::server::target::{CheckTarget, Head};
use crate::server::trust::may_run_scripts;
use crate::store::Ending;
use writer::RecordWriter;

/// How long the API may take before the webhooks' word is taken instead.
const LOCATING_PATIENCE: Duration = Duration::from_secs(2);
/// A quicker answer needs no "queued" before it.
const COLLECTING_PATIENCE: Duration = Duration::from_secs(1);
/// A snapshot that is itself why it could not be evaluated is left alone this long, unless someone asks.
const TROUBLE_PAUSE: SignedDuration = SignedDuration::from_hours(1);
/// After a simulation, a pinned pull request that was read this recently is not read again.
const PULL_TOLERANCE: SignedDuration = SignedDuration::from_secs(30);
const MAX_OVERTAKEN: u32 = 5;

pub async fn run(job: &JobContext, target: CheckTarget) -> Result<Ending> {
    let mut evaluation = Evaluation {
        job,
        writer: RecordWriter::open(job, target.clone()).await?,
        target,
        simulating: None,
    };
    let ending = match evaluation.attempt().await {
        Ok(ending) => ending,
        Err(error) => {
            let Evaluation {
                writer, simulating, ..
            } = &mut evaluation;
            outage::handle(job, writer, error, simulating.take()).await?;
            Ending::Done
        }
    };
    if ending != Ending::Done {
        return Ok(ending);
    }
    evaluation.writer.ensure_published().await?;
    job.queue(Task::readers_of(&evaluation.target)).await?;
    evaluation.look_again().await
}

struct Evaluation<'a> {
    job: &'a JobContext,
    target: CheckTarget,
    writer: RecordWriter<'a>,
    /// The snapshot's fingerprint, for as long as a failure would be that snapshot's fault.
    simulating: Option<String>,
}

/// What came of looking at a head.
enum Finding {
    Decided(Decision),
    /// A report that is not stored yet.
    New {
        fingerprint: String,
        report: Box<Report>,
        snapshot: Option<Box<Snapshot>>,
    },
    /// It needs a simulation, and every permit for one is taken.
    NeedsPermit,
    /// An input moved meanwhile, so the result is about the past.
    Overtaken,
}

impl Evaluation<'_> {
    async fn attempt(&mut self) -> Result<Ending> {
        let job = self.job;
        job.ensure_not_crashing()?;
        let online = job.online().await?;
        let Some(head) = self.find_head().await? else {
            self.writer.close().await?;
            return Ok(Ending::Done);
        };
        self.writer.follow(&head).await?;
        let mut finding = self.examine(&head).await?;
        let is_news = match &finding {
            Finding::Decided(decision) => self.writer.is_news(decision),
            Finding::New { .. } => true,
            Finding::NeedsPermit | Finding::Overtaken => false,
        };
        if is_news && locate(job, &online.afresh(), &self.target).await?.as_ref() != Some(&head) {
            finding = Finding::Overtaken;
        }
        let (decision, pinned) = match finding {
            Finding::Decided(decision) => (decision, None),
            Finding::New {
                fingerprint,
                report,
                snapshot,
            } => {
                let id = StoredRun::add(job, &self.target, &report, snapshot.as_deref()).await?;
                let own = report.pins.iter().filter(|pin| pin.repo == *job.name());
                let pinned = own.filter_map(|entry| entry.pin.pull()).collect();
                (Decision::Run { fingerprint, id }, Some(pinned))
            }
            Finding::NeedsPermit => return Ok(Ending::Move(SIM.into())),
            Finding::Overtaken if self.writer.count_overtaken().await? < MAX_OVERTAKEN => {
                return Ok(Ending::Postpone(Duration::ZERO));
            }
            Finding::Overtaken => {
                self.writer.withdraw(false).await?;
                return Err(Error::input(
                    format!(
                        "the target branch, upstream's tags or the pinned pull requests changed \
                         during each of {MAX_OVERTAKEN} evaluations in a row"
                    ),
                    "wait for a quieter moment; pinset tries again at its next poll",
                ));
            }
        };
        self.writer
            .decide(&head, decision, pinned, online.as_of())
            .await?;
        Ok(Ending::Done)
    }

    /// Locates the target. If that is slow, an outdated verdict stops counting meanwhile.
    async fn find_head(&mut self) -> Result<Option<Head>> {
        let (job, target) = (self.job, &self.target);
        let locating = locate(job, job.online().await?, target);
        let writer = &mut self.writer;
        // A target that has no check yet has no verdict to lose by an early guess.
        let patience = writer
            .head()
            .map_or(COLLECTING_PATIENCE, |_| LOCATING_PATIENCE);
        let presuming = async {
            let presumed = presume(job, target, writer.head()).await?;
            writer.presume(presumed.as_ref()).await
        };
        if_slow(locating, patience, presuming).await
    }

    async fn examine(&mut self, head: &Head) -> Result<Finding> {
        let job = self.job;
        let direct_edits = match head.of {
            CheckTarget::DefaultBranch => Some(DirectEdits::load(&job.records()).await?),
            _ => None,
        };
        let options = Options {
            since: direct_edits.as_ref().and_then(|edits| edits.since),
            ..Options::default()
        };
        let collecting = async {
            if !may_hold_set(job, head).await? {
                return Ok(Collected::Exempt(Exemption::Unrelated));
            }
            let location = head.set_location(job.name());
            collect::collect(&job.source().await?, &location, &options).await
        };
        let presuming = self.writer.presume(Some(head));
        let mut snapshot = match if_slow(collecting, COLLECTING_PATIENCE, presuming).await? {
            Collected::Exempt(why) => return Ok(Finding::Decided(Decision::Exempt(why))),
            Collected::Broken(report) => {
                let fingerprint = report.digest()?;
                return Ok(match self.decided_before(&fingerprint).await? {
                    Some(decision) => Finding::Decided(decision),
                    None => Finding::New {
                        fingerprint,
                        report,
                        snapshot: None,
                    },
                });
            }
            Collected::Ready(snapshot) => snapshot,
        };
        if let Some(edits) = direct_edits {
            let (records, found) = (job.records(), &snapshot.scripts_changed);
            snapshot.scripts_changed = edits
                .update(&records, head.commit, found, job.now())
                .await?;
        }
        let fingerprint = snapshot.fingerprint()?;
        if let Some(decision) = self.decided_before(&fingerprint).await? {
            return Ok(Finding::Decided(decision));
        }
        if !may_run_scripts(job, head, &snapshot).await? {
            let edited = snapshot.scripts.edited;
            return Ok(Finding::Decided(Decision::Unapproved(edited)));
        }
        let may_simulate = job.may_simulate();
        self.writer.withdraw(may_simulate).await?;
        if !may_simulate {
            return Ok(Finding::NeedsPermit);
        }

        let source = job.source().await?;
        self.simulating = Some(fingerprint.clone());
        let show = async |title| self.writer.show_provisional(title).await;
        let report = Box::new(collect::evaluate_showing(&source, &snapshot, show).await?);
        self.simulating = None;
        self.writer.wait_until_shown().await?;
        if head.pr().is_some() {
            nightly_edits::note_shown(&job.records(), &snapshot.scripts_changed).await?;
        }
        Ok(
            if collect::is_current(&source, &snapshot, PULL_TOLERANCE).await? {
                Finding::New {
                    fingerprint,
                    report,
                    snapshot: Some(snapshot),
                }
            } else {
                Finding::Overtaken
            },
        )
    }

    /// The standing decision, if it was made for a snapshot with this fingerprint.
    async fn decided_before(&self, current: &str) -> Result<Option<Decision>> {
        let decision = self.writer.decision().filter(|_| !self.job.lease().forced);
        let stands = match decision {
            Some(Decision::Run { fingerprint, id }) if fingerprint == current => {
                StoredRun::load(self.job, id, fingerprint).await?.is_some()
            }
            Some(Decision::Trouble(trouble)) => {
                trouble.fingerprint.as_deref() == Some(current)
                    && matches!(trouble.error.kind, ErrorKind::Input | ErrorKind::TimedOut)
                    && self.job.now().duration_since(trouble.at) < TROUBLE_PAUSE
            }
            _ => false,
        };
        Ok(decision.filter(|_| stands).cloned())
    }

    /// While the API contradicts a recent webhook, either may be behind, so the job comes back
    /// at growing intervals.
    async fn look_again(&self) -> Result<Ending> {
        let announced = announced_change(self.job, &self.target).await?;
        let Some(announced) = announced.filter(|change| !change.agrees_with(self.writer.head()))
        else {
            return Ok(Ending::Done);
        };
        self.job.expire_view().await?;
        let waited =
            Duration::try_from(self.job.now().duration_since(announced.at)).unwrap_or_default();
        Ok(Ending::Repeat(waited.max(LOCATING_PATIENCE)))
    }
}

/// Asks the API, so that a repository with no set is never cloned. One whose default branch has a
/// set has a mirror anyway.
async fn may_hold_set(job: &JobContext, head: &Head) -> Result<bool> {
    let default_branch = CheckRecord::load(&job.records(), &CheckTarget::DefaultBranch).await?;
    if default_branch.is_some_and(|record| matches!(record.decision, Some(Decision::Run { .. }))) {
        return Ok(true);
    }
    let concerns_set = |path: &str| {
        path == CONFIG_PATH
            || Format::is_usual_for_lists(path)
            || path.rsplit('/').next() == Some(PIN_FILE_NAME)
    };
    for commit in [head.target, head.commit] {
        let ask = job.github.may_have_file(job.name(), commit, concerns_set);
        let key = (job.scope, commit);
        if job.app.may_hold_set.get_or_insert_async(&key, ask).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
