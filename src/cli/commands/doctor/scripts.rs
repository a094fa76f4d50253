//! Whether a repository's scripts run in the server's sandbox.

use tempfile::TempDir;

use super::{Finding, Health, repository};
use crate::engine::calls::{ConfigChoice, Locate, Located, Trial};
use crate::engine::{EngineRunner, Merge, Rules, TagOutcome};
use crate::error::{IoContext, Result};
use crate::git::{Mirror, Remote};
use crate::github::{Client, Repository};
use crate::server::Settings;

/// `None` for a repository that has none.
pub async fn examine(settings: &Settings, github: &Client, repo: &Repository) -> Option<Finding> {
    let subject = format!("{}, scripts", repo.name);
    let (names, trial) = match try_scripts(settings, github, repo).await {
        Ok(tried) => tried?,
        Err(error) => return Some(Finding::broken(subject, &error)),
    };
    let Some(crash) = trial.script_notes.iter().find(|note| note.crashed) else {
        return Some(Finding::sound(
            subject,
            format_args!("ran in the sandbox: {names}"),
        ));
    };
    let by_resolver = trial
        .pins
        .iter()
        .any(|outcome| outcome.merge == Merge::Refused && outcome.reason.is_some());
    let (health, mend) = if by_resolver {
        (
            Health::Broken,
            "mend it, or set its rule to \"built-in\" under [nightly]",
        )
    } else {
        (
            Health::Weak,
            "it may only miss the project's files; `pinset sim` tries the real tree",
        )
    };
    let seen = format!("on a made-up tree, {}", crash.message);
    Some(Finding::ailing(health, subject, seen, mend))
}

/// Gives the scripts' names too. All happens in a temporary folder, as files that this user left
/// in the server's might be of no use to it.
async fn try_scripts(
    settings: &Settings,
    github: &Client,
    repo: &Repository,
) -> Result<Option<(String, TagOutcome)>> {
    let name = &repo.name;
    let config = repository::config(github, name).await?;
    if config.is_none_or(|config| config.nightly.commands().next().is_none()) {
        return Ok(None);
    }
    let Some(head) = github.branch_head(name, &repo.default_branch).await? else {
        return Ok(None);
    };

    let folder = TempDir::with_prefix("pinset-").doing("create a temporary folder")?;
    let mirror = Mirror::at(folder.path().join("mirror.git"));
    let remote = Remote::new(&settings.github_git, None).with_token(github.git_token().await?);
    mirror.fetch_all(&remote, name, &[head]).await?;
    let engine = EngineRunner {
        object_dirs: mirror.object_dirs(),
        cache: folder.path().into(),
        cache_bytes: None,
        confinement: settings.confinement(),
    };
    let locate = Locate {
        target: head,
        head: None,
        since: None,
        choice: ConfigChoice {
            repo_name: Some(name.name().into()),
            ..ConfigChoice::default()
        },
        set: None,
        even_if_unrelated: false,
    };
    let scripts = match engine.ask(locate).await?? {
        Located::Set(sides) if sides.scripts.nightly.runs_scripts() => sides.scripts,
        _ => return Ok(None),
    };
    scripts.nightly.check_machine()?;
    let names: Vec<_> = scripts
        .nightly
        .rules
        .commands()
        .map(|pin| pin.name())
        .collect();
    let names = names.join(", ");
    let rules = Rules {
        scripts,
        ..Rules::default()
    };
    Ok(Some((names, engine.perform(&rules, Trial).await?.0)))
}
