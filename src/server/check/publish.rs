//! Putting a verdict on GitHub: `pinset verify`, the required check, then the one comment.

use super::judge::Outcome;
use super::state::Basis;
use super::{Check, Subject};
use crate::engine::audit::Level;
use crate::error::{ErrorKind, Result};
use crate::github::{Annotation, AnnotationLevel, CheckOutput, Conclusion};
use crate::model::PrNumber;
use crate::report::{self, Note, Report};
use crate::server::work::Repo;
use crate::server::{bodies, verify};

pub(super) const MARKER: &str = "<!-- pinset evidence -->";

/// An outcome, worded for GitHub.
struct Publication {
    basis: Basis,
    conclusion: Conclusion,
    output: CheckOutput,
    comment: String,
    /// Stays the same for as long as the comment says the same.
    digest: String,
}

impl Check<'_> {
    pub(super) async fn publish(&mut self, outcome: &mut Outcome) -> Result<()> {
        let _shield = self.work.publishing().await?;
        let Publication {
            basis,
            conclusion,
            output,
            comment,
            digest,
        } = self.word(outcome).await?;

        // First, so that the required check is never green beside builds of an older tree.
        let builds_shown = match self.head.subject {
            Subject::DefaultBranch => Ok(()),
            _ => verify::after_check(self.work, self.repo, &self.head, &outcome.seen()).await,
        };
        if !matches!(basis, Basis::Trouble(_)) {
            builds_shown.clone()?;
        }

        let is_new = self.work.is_forced()
            || match (&self.state.basis, &basis) {
                (Some(Basis::Trouble(old)), Basis::Trouble(new)) => old.error != new.error,
                (old, new) => old.as_ref() != Some(new),
            };
        let title = output.title.clone();
        self.runs().conclude(conclusion, output, is_new).await?;
        if is_new {
            let conclusion = label(conclusion);
            tracing::info!(repo = %self.repo.name, head = %self.head.commit, conclusion, title, "concluded");
            (self
                .work
                .app
                .metrics
                .checks
                .get_or_create(&[("conclusion", conclusion)]))
            .inc();
        }

        // Only evidence is worth a new comment, but one that is there must not go on misleading.
        let wants_comment = matches!(basis, Basis::Run { .. }) || self.state.comment.is_some();
        let rewrite = match self.head.pr() {
            Some(pr) if wants_comment && !self.comment_says(pr, &digest).await? => Some(pr),
            _ => None,
        };
        let (head, pinned) = (self.head.clone(), self.pinned(outcome));
        self.save(|state| {
            (state.head, state.basis, state.pinned) = (head, Some(basis), pinned);
            if rewrite.is_some() {
                // After a crash in mid-write, nobody knows what it says.
                state.comment = Some(String::new());
            }
        })
        .await?;
        if let Some(pr) = rewrite {
            let repo = self.repo;
            (repo.github.put_comment(&repo.name, pr, MARKER, &comment)).await?;
            self.save(|state| state.comment = Some(digest)).await?;
        }
        builds_shown
    }

    async fn comment_says(&self, pr: PrNumber, digest: &str) -> Result<bool> {
        let Repo { github, name, .. } = self.repo;
        let was_written = self.state.comment.as_deref() == Some(digest);
        // Whoever asks for a re-run may be missing a comment that someone deleted.
        Ok(was_written
            && (!self.work.is_forced() || github.own_comment(name, pr, MARKER).await?.is_some()))
    }

    async fn word(&self, outcome: &mut Outcome) -> Result<Publication> {
        let (basis, conclusion, note) = match outcome {
            Outcome::Unrelated => (Basis::Unrelated, Conclusion::Success, Note::Unrelated),
            Outcome::Disabled => (Basis::Disabled, Conclusion::Success, Note::Disabled),
            // Never `neutral`, which would let the change through.
            Outcome::Trouble(trouble) => (
                Basis::Trouble(trouble.clone()),
                match trouble.error.kind {
                    ErrorKind::TimedOut => Conclusion::TimedOut,
                    _ => Conclusion::Failure,
                },
                Note::Trouble(&trouble.error),
            ),
            Outcome::Report {
                report,
                from,
                fingerprint,
                run,
            } => {
                let stored = run.clone().map(|id| (id, report.clone()));
                if let Some((_, snapshot)) = from {
                    verify::attach(self.work, &self.head, snapshot, report).await?;
                }
                return self.word_report(report, fingerprint, stored).await;
            }
        };
        let comment = bodies::markdown(match note {
            Note::Unrelated => Note::Outdated,
            other => other,
        })?;
        Ok(Publication {
            basis,
            conclusion,
            output: bodies::output(note)?,
            digest: comment.clone(),
            comment,
        })
    }

    async fn word_report(
        &self,
        report: &Report,
        fingerprint: &str,
        stored: Option<(String, Report)>,
    ) -> Result<Publication> {
        let (app, scope) = (&self.work.app, self.work.scope);
        let id = match stored {
            Some((id, stored)) => {
                if stored != *report {
                    app.store.amend_run(scope, &id, report).await?;
                }
                id
            }
            None => (app.store.add_run(scope, &self.head.subject.key(), report)).await?,
        };
        let url = app.settings.run_url(&id);
        let comment = report.markdown(bodies::ROOM, url.as_deref())?;
        let verdict = report.verdict();
        Ok(Publication {
            basis: Basis::Run {
                snapshot: fingerprint.into(),
                id,
            },
            conclusion: match verdict.conclusion {
                report::Conclusion::Success => Conclusion::Success,
                report::Conclusion::Neutral => Conclusion::Neutral,
                report::Conclusion::Failure => Conclusion::Failure,
            },
            output: CheckOutput {
                title: verdict.title.clone(),
                summary: comment.clone(),
                annotations: report.annotations().into_iter().map(annotation).collect(),
                buttons: vec![bodies::RERUN],
                details_url: url,
            },
            comment,
            digest: report.digest()?,
        })
    }

    fn pinned(&self, outcome: &Outcome) -> Vec<PrNumber> {
        let Outcome::Report { report, .. } = outcome else {
            return Vec::new();
        };
        let own = report.pins.iter().filter(|pin| pin.repo == self.repo.name);
        own.map(|entry| entry.pin.number).collect()
    }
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

fn label(conclusion: Conclusion) -> &'static str {
    match conclusion {
        Conclusion::Success => "success",
        Conclusion::Neutral => "neutral",
        Conclusion::TimedOut => "timed_out",
        _ => "failure",
    }
}
