//! A check's outcome as the conclusions and texts that GitHub is to show.

use crate::builds::{GateRun, Status, Verification};
use crate::engine::Standing;
use crate::engine::audit::{AuditRow, Level, UNAGED_COMMITS};
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Annotation, AnnotationLevel, CheckOutput, Conclusion, redact};
use crate::model::Exemption;
use crate::report::checks::{self, CheckNote};
use crate::report::{self, Builds, Note, ReportMeta};
use crate::server::bodies;
use crate::server::builds::ledger::{BuildCommand, Ledger};
use crate::server::builds::matrix::{BuildMatrix, WAITING};
use crate::server::job_context::JobContext;
use crate::server::records::check::{CheckRecord, Decision};
use crate::server::records::listing::Listing;
use crate::server::records::offers::OffersRecord;
use crate::server::records::published::Evidence;
use crate::server::records::watch::WatchCheck;
use crate::server::stored_run::{Outcome, StoredRun};
use crate::server::target::{CheckTarget, CommandTarget, Head};

type Check = (Conclusion, CheckOutput);

pub struct Publication {
    pub required: Check,
    /// The default branch has none.
    pub verify: Option<Check>,
    /// While this is set, `verify` is only what is known so far, under this title.
    pub compiling: Option<String>,
    pub comment: Comment,
    /// The address of the repository's page, if the required check links to it.
    pub page: Option<String>,
}

pub struct Comment {
    /// Otherwise it only replaces a comment that is there already.
    pub is_evidence: bool,
    pub evidence: Evidence,
}

impl Publication {
    /// `None` while there is no decision.
    pub async fn of(
        job: &JobContext,
        record: &CheckRecord,
        outcome: &Outcome,
    ) -> Result<Option<Self>> {
        let head = &record.head;
        let mut publication = match outcome {
            Outcome::Pending => return Ok(None),
            Outcome::Run(run) => Self::of_run(job, head, run).await?,
            Outcome::Trouble(error) => Self {
                required: trouble(error)?,
                verify: Some(nothing_to_build()),
                comment: Comment::note(Note::Trouble(error))?,
                page: None,
                compiling: None,
            },
            Outcome::Unapproved(edited) => Self {
                required: (
                    Conclusion::ActionRequired,
                    bodies::output(Note::Unapproved(edited, head.commit))?,
                ),
                verify: Some(nothing_to_build()),
                comment: Comment::note(Note::Unapproved(edited, head.commit))?,
                page: None,
                compiling: None,
            },
            Outcome::Exempt(why) => {
                let (in_check, in_comment) = match why {
                    Exemption::Unrelated => (Note::Unrelated, Note::Outdated),
                    Exemption::Disabled => (Note::Disabled, Note::Disabled),
                };
                let check = (Conclusion::Success, bodies::output(in_check)?);
                Self {
                    required: check.clone(),
                    verify: Some(check),
                    comment: Comment::note(in_comment)?,
                    page: None,
                    compiling: None,
                }
            }
        };
        publication
            .verify
            .take_if(|_| head.of == CheckTarget::DefaultBranch);
        if let Some(id) = record.decision.as_ref().and_then(Decision::page) {
            publication.link_pages(job, id).await?;
        }
        Ok(Some(publication))
    }

    /// A private repository's page is reached only by this link.
    async fn link_pages(&mut self, job: &JobContext, run: &str) -> Result<()> {
        let (settings, output) = (&job.app.settings, &mut self.required.1);
        output.details_url = job.run_url(run).await?;
        if let Some((_, verify)) = &mut self.verify {
            verify.details_url.clone_from(&output.details_url);
        }
        let path = Listing::path(&job.records(), job.now()).await?;
        self.page = path.and_then(|path| settings.url(&path));
        if let Some(url) = &self.page {
            output.summary += &checks::page_link(url);
        }
        Ok(())
    }

    async fn of_run(job: &JobContext, head: &Head, run: &StoredRun) -> Result<Self> {
        let (records, url) = (job.records(), job.run_url(&run.id).await?);
        let pull = head.pr().map(CommandTarget::Pull);
        let mut with_builds = run.report.clone();
        let mut is_compiling = None;
        let verify = match &run.snapshot {
            None => nothing_to_build(),
            Some(snapshot) => {
                let matrix = BuildMatrix::of(snapshot, &run.report)?;
                let ledger = Ledger::load(&records, pull).await?;
                let verification = matrix.attach(&records, &ledger, &mut with_builds).await?;
                is_compiling = compiling(&verification).filter(|_| pull.is_some());
                if matrix.has(BuildCommand::Verify) {
                    judge(verification, &run.report.about)?
                } else {
                    (Conclusion::Neutral, bodies::plain(CheckNote::NoGate))
                }
            }
        };
        let verdict = run.report.verdict();
        let waits = verdict.conclusion != report::Conclusion::Failure
            && waits_for_ageing(job, head, run).await?;
        let conclusion = match verdict.conclusion {
            _ if waits => Conclusion::ActionRequired,
            report::Conclusion::Success => Conclusion::Success,
            report::Conclusion::Neutral => Conclusion::Neutral,
            report::Conclusion::Failure => Conclusion::Failure,
        };
        let offers = match pull {
            Some(pull) => OffersRecord::load(&records, pull, &run.fingerprint).await?,
            None => None,
        };
        let offers = offers
            .as_ref()
            .map_or(Ok(Vec::new()), OffersRecord::parts)?;
        let offers = bodies::of_parts(&offers)?;
        let mut evidence = Evidence {
            // The comment's link stops working when the key changes.
            digest: with_builds.digest()? + &Listing::query(&records, job.now()).await?,
            markdown: with_builds.markdown(bodies::ROOM - offers.len(), url.as_deref())?,
        };
        if !offers.trim().is_empty() {
            evidence.digest += &bodies::digest(&offers);
            evidence.markdown += &checks::offers_section(&offers);
        }
        let (title, preface) = if waits {
            (run.report.ageing_title(), run.report.ageing_preface())
        } else {
            (verdict.title.clone(), String::new())
        };
        evidence.digest += &preface;
        evidence.markdown.insert_str(0, &preface);
        let output = CheckOutput {
            title,
            summary: preface + &run.report.markdown(bodies::ROOM, url.as_deref())?,
            annotations: run
                .report
                .annotations()
                .into_iter()
                .map(annotation)
                .collect(),
            buttons: vec![bodies::RERUN],
            details_url: None,
        };
        Ok(Self {
            required: (conclusion, output),
            verify: Some(verify),
            comment: Comment {
                is_evidence: true,
                evidence,
            },
            page: None,
            compiling: is_compiling,
        })
    }
}

/// pinset's own pull request waits if it would ship commits that have not aged. Nobody may
/// be watching it, whereas a person's own only gets the audit's warning.
async fn waits_for_ageing(job: &JobContext, head: &Head, run: &StoredRun) -> Result<bool> {
    let report = &run.report;
    let is_early =
        |row: &AuditRow| row.rule == UNAGED_COMMITS && row.standing != Some(Standing::Inherited);
    let (Some(pr), Some(snapshot), true) =
        (head.pr(), &run.snapshot, report.audit.iter().any(is_early))
    else {
        return Ok(false);
    };
    // A pull request that the API does not show yet may be pinset's.
    let pull = job.online().await?.pull(job.name(), pr).await?;
    let is_pinsets = |branch: &str| {
        branch == snapshot.config.repin.branch || branch.starts_with(crate::mend::SET_BRANCH_PREFIX)
    };
    Ok(pull.is_none_or(|pull| is_pinsets(&pull.head.branch)))
}

impl Comment {
    fn note(note: Note) -> Result<Self> {
        let markdown = bodies::markdown(note)?;
        Ok(Self {
            is_evidence: false,
            evidence: Evidence {
                digest: crate::builds::digest(&markdown)?,
                markdown,
            },
        })
    }
}

/// Never `neutral`, which would let the change through.
pub fn trouble(error: &Error) -> Result<Check> {
    let conclusion = match error.kind {
        ErrorKind::TimedOut => Conclusion::TimedOut,
        _ => Conclusion::Failure,
    };
    Ok((conclusion, bodies::output(Note::Trouble(error))?))
}

pub fn watch(check: WatchCheck) -> Check {
    let conclusion = if check.passes {
        Conclusion::Success
    } else {
        Conclusion::Failure
    };
    plain(conclusion, &check.title, &check.summary)
}

fn judge(verification: Verification, about: &ReportMeta) -> Result<Check> {
    // An error that the target has too must not block a change, which may be its repair.
    let others = verification.gates.iter().filter(|run| !run.only_inherits());
    let conclusion = match (others.map(|run| run.status).max(), verification.status()) {
        (Some(Status::Failed), _) => Conclusion::Failure,
        (Some(Status::Deferred), _) => Conclusion::ActionRequired,
        (_, Status::Passed) => Conclusion::Success,
        _ => Conclusion::Neutral,
    };
    let builds = Builds::new(Some(verification), Vec::new()).about(about.clone());
    let summary = builds.markdown(bodies::ROOM)?;
    Ok(plain(conclusion, &builds.title(), &redact(&summary)))
}

/// What a compile gate is doing, if the check waits for nothing else.
fn compiling(verification: &Verification) -> Option<String> {
    let mut unsettled = verification
        .gates
        .iter()
        .filter(|run| run.status != Status::Passed);
    let doing = |run: &GateRun| {
        let reason = run.reason.as_ref().filter(|_| run.is_compile_gate)?;
        reason
            .starts_with(WAITING)
            .then(|| checks::compiling_title(&run.tag, reason))
    };
    let all: Option<Vec<_>> = unsettled.by_ref().map(doing).collect();
    all?.into_iter().max_by_key(String::len)
}

fn nothing_to_build() -> Check {
    let output = bodies::plain(CheckNote::NothingToBuild);
    (Conclusion::ActionRequired, output)
}

fn plain(conclusion: Conclusion, title: &str, summary: &str) -> Check {
    let output = CheckOutput {
        title: title.into(),
        summary: summary.into(),
        ..CheckOutput::default()
    };
    (conclusion, output)
}

fn annotation(note: report::Annotation) -> Annotation {
    Annotation {
        path: note.path,
        line: note.line,
        level: match note.level {
            Level::Error => AnnotationLevel::Failure,
            Level::Warning => AnnotationLevel::Warning,
            Level::Notice => AnnotationLevel::Notice,
        },
        title: note.title,
        message: note.message,
    }
}
