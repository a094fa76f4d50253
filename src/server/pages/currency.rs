//! Whether a run is still the one that counts, and where to go on from its page.

use crate::error::Result;
use crate::model::{CommitId, PrNumber};
use crate::report::ReportMeta;
use crate::server::context::Context;
use crate::server::records::check::{CheckRecord, Decision};
use crate::store::Run;

pub struct Currency {
    /// Why the run no longer counts.
    pub superseded: Option<&'static str>,
    /// The page of the run that counts now.
    pub latest: Option<String>,
    /// The label and address of the pull request or the branch on GitHub.
    pub on_github: Option<(String, String)>,
}

impl Currency {
    pub async fn of<R>(app: &Context, run: &Run<R>, about: &ReportMeta) -> Result<Self> {
        let records = &app.store.records(run.scope);
        let check = CheckRecord::with_key(records, &run.subject).await?;
        let decision = check.as_ref().and_then(|check| check.decision.as_ref());
        let latest = decision.and_then(Decision::page);
        Ok(Self {
            superseded: (latest != Some(&run.id))
                .then(|| why(check.as_ref(), about.pr, about.head)),
            latest: latest.cloned(),
            on_github: on_github(app, about),
        })
    }
}

fn why(check: Option<&CheckRecord>, pr: Option<PrNumber>, head: Option<CommitId>) -> &'static str {
    let Some(check) = check else {
        return match pr {
            Some(_) => "The pull request has been closed or merged since.",
            None => "That commit is no longer checked.",
        };
    };
    match (Some(check.head.commit) == head, pr, &check.decision) {
        (false, Some(_), _) => "The pull request has a newer commit.",
        (false, None, _) => "The branch has a newer commit.",
        (true, _, None) => "The same commit is being checked again.",
        (true, _, Some(_)) => "The same commit has been checked again since.",
    }
}

fn on_github(app: &Context, about: &ReportMeta) -> Option<(String, String)> {
    let repo = about.repo.as_ref()?;
    let mut url = app.web_root.clone();
    let mut path = url.path_segments_mut().ok()?;
    path.pop_if_empty().extend([repo.owner(), repo.name()]);
    let label = match (about.pr, &about.target_branch) {
        (Some(pr), _) => {
            path.extend(["pull", &pr.to_string()]);
            format!("#{pr}")
        }
        (None, branch) => {
            path.push("commits").extend(branch.as_ref()?.split('/'));
            branch.clone()?
        }
    };
    drop(path);
    Some((label, url.into()))
}
