//! The App as GitHub has it: key, permissions, deliveries and installations.

use std::collections::HashSet;

use super::{Args, Finding, Health, compiling, repository, scripts, upstream, workflows};
use crate::error::{Error, Result};
use crate::github::{Api, App, AppManifest, Delivery, Installation, Permissions, Profile};
use crate::model::RepoName;
use crate::server::Settings;

const DELIVERY_PAGES: usize = 5;

pub async fn examine(settings: &Settings, args: &Args) -> Vec<Finding> {
    let (app, profile) = match sign_in(settings, &args.api).await {
        Ok(signed_in) => signed_in,
        Err(error) => return vec![Finding::broken("key", &error)],
    };
    let mut findings = vec![
        Finding::sound(
            "key",
            format_args!("GitHub accepts it for {}", profile.slug),
        ),
        permissions(&profile).unwrap_or_else(|error| Finding::broken("permissions", &error)),
        Finding::of("events", events(&profile)),
        match app.deliveries(DELIVERY_PAGES).await {
            Ok(listed) => deliveries(&listed),
            Err(error) => Finding::broken("deliveries", &error),
        },
    ];
    match installations(&app, &profile, args.repo.as_ref()).await {
        Ok(all) => {
            for installation in all {
                match examine_installation(settings, &app, &profile, &installation, args).await {
                    Ok(found) => findings.extend(found),
                    Err(error) => findings.push(Finding::broken("installation", &error)),
                }
            }
        }
        Err(error) => findings.push(Finding::broken("installation", &error)),
    }
    findings
}

async fn sign_in(settings: &Settings, api: &Api) -> Result<(App, Profile)> {
    let identity = settings.identity.as_ref().ok_or_else(|| {
        Error::input(
            "PINSET_APP_ID and PINSET_PRIVATE_KEY_FILE are not set",
            "source the env.sh that `pinset setup` wrote, or run `pinset setup`",
        )
    })?;
    let app = App::new(api, identity.app_id, &identity.key_file)?;
    let profile = app.profile().await?;
    Ok((app, profile))
}

/// What `wanted` has that `held` lacks, as a list to show.
fn lacking(held: &Permissions, wanted: &Permissions) -> Option<String> {
    let lacks = wanted
        .0
        .iter()
        .filter(|(name, level)| !held.allows(name, level));
    let lacks: Vec<_> = lacks
        .map(|(name, level)| format!("{name}: {level}"))
        .collect();
    (!lacks.is_empty()).then(|| lacks.join(", "))
}

fn permissions(profile: &Profile) -> Result<Finding> {
    if let Some(lacks) = lacking(&profile.permissions, &AppManifest::built_in()?.permissions) {
        return Err(Error::input(
            format!("the App lacks {lacks}"),
            "add that under \"Permissions & events\" in the App's settings",
        ));
    }
    let may_write = |name| profile.permissions.allows(name, "write");
    Ok(match (may_write("contents"), may_write("workflows")) {
        (false, _) => Finding::sound(
            "permissions",
            "enough to check; repinning and mirroring would need contents: write",
        ),
        (true, false) => Finding::ailing(
            Health::Weak,
            "permissions",
            "the App may push, but GitHub refuses a repin that brings upstream's changes to \
             workflow files",
            "add workflows: write under \"Permissions & events\" in the App's settings",
        ),
        (true, true) => Finding::sound("permissions", "enough to check and push"),
    })
}

fn events(profile: &Profile) -> Result<&'static str> {
    // `checks: write` brings these two, whether or not they are listed.
    let implied = ["check_run", "check_suite"];
    let mut wanted = AppManifest::built_in()?.events;
    wanted.retain(|event| !profile.events.contains(event) && !implied.contains(&event.as_str()));
    if wanted == ["repository"] {
        return Ok(
            "enough to check; without the repository event, a repository that turns \
                   private keeps its page until the next poll",
        );
    }
    if !wanted.is_empty() {
        return Err(Error::input(
            format!("the App is not subscribed to {}", wanted.join(", ")),
            "subscribe under \"Permissions & events\" in the App's settings",
        ));
    }
    Ok("subscribed to all that pinset needs")
}

/// Judges by the latest attempt, and counts the events that no attempt has brought.
fn deliveries(listed: &[Delivery]) -> Finding {
    let subject = "deliveries";
    let arrived = |delivery: &&Delivery| (200..300).contains(&delivery.status_code);
    let Some(latest) = listed
        .iter()
        .rev()
        .max_by_key(|delivery| delivery.delivered_at)
    else {
        let mend = "install the App and open a pull request; if there are still none, check \
                    that the App's webhook is active";
        return Finding::ailing(Health::Weak, subject, "GitHub lists none", mend);
    };
    if !arrived(&latest) {
        let mend = match latest.status_code {
            401 | 403 => "make PINSET_WEBHOOK_SECRET and the App's webhook secret the same",
            300..=399 | 404 | 405 => {
                "make the App's webhook URL the server's address plus /webhook"
            }
            _ => "check that `pinset serve` is running, and that GitHub can reach the webhook URL",
        };
        let seen = format!(
            "the latest, {} at {}, failed: {}",
            latest.event, latest.delivered_at, latest.status
        );
        let mend = format!("{mend}; then redeliver it under \"Advanced\" in the App's settings");
        return Finding::ailing(Health::Broken, subject, seen, mend);
    }
    let events: HashSet<_> = listed.iter().map(|delivery| &delivery.guid).collect();
    let received: HashSet<_> = listed
        .iter()
        .filter(arrived)
        .map(|delivery| &delivery.guid)
        .collect();
    let seen = format!(
        "{} of the last {} events arrived",
        received.len(),
        events.len()
    );
    if received.len() == events.len() {
        return Finding::sound(subject, seen);
    }
    let mend =
        "the server catches up by itself; if this recurs, see \"Advanced\" in the App's settings";
    Finding::ailing(Health::Weak, subject, seen, mend)
}

async fn installations(
    app: &App,
    profile: &Profile,
    only: Option<&RepoName>,
) -> Result<Vec<Installation>> {
    let (found, place) = match only {
        Some(repo) => (
            Vec::from_iter(app.installation_on(repo).await?),
            format!("on {repo}"),
        ),
        None => (app.installations().await?, "anywhere".into()),
    };
    if found.is_empty() {
        return Err(Error::input(
            format!("the App is not installed {place}"),
            format!("install it at {}/installations/new", profile.html_url),
        ));
    }
    Ok(found)
}

async fn examine_installation(
    settings: &Settings,
    app: &App,
    profile: &Profile,
    installation: &Installation,
    args: &Args,
) -> Result<Vec<Finding>> {
    let Installation { id, html_url, .. } = installation;
    let subject = format!("installation {id}");
    if installation.is_suspended() {
        let mend = format!("unsuspend it at {html_url}");
        return Ok(vec![Finding::ailing(
            Health::Broken,
            subject,
            "suspended",
            mend,
        )]);
    }
    let mut findings = vec![
        match lacking(&installation.permissions, &profile.permissions) {
            None => Finding::sound(subject, "has approved all of the App's permissions"),
            Some(lacks) => Finding::ailing(
                Health::Broken,
                subject,
                format_args!("has not approved {lacks}"),
                format_args!("accept the request at {html_url}"),
            ),
        },
    ];
    for repo in app.repositories(*id).await? {
        if !repo.archived && args.repo.as_ref().is_none_or(|only| *only == repo.name) {
            let account = repo.name.owner();
            if !settings.serves(app, account).await? {
                let seen = format!("{account} is not among the accounts that this server serves");
                let mend =
                    "if you trust that account to run scripts here, name it in PINSET_ACCOUNTS";
                findings.push(Finding::ailing(Health::Weak, &repo.name, seen, mend));
                continue;
            }
            findings.extend(repository::examine(app, *id, &repo).await);
            let github = app.installation(*id, &repo.name);
            match upstream::examine(settings, &github, &repo).await {
                Ok(found) => findings.extend(found),
                Err(error) => findings.push(Finding::broken(&repo.name, &error)),
            }
            findings.extend(scripts::examine(settings, &github, &repo).await);
            match compiling::examine(&args.machine, &github, &repo.name).await {
                Ok(found) => findings.extend(found),
                Err(error) => findings.push(Finding::broken(&repo.name, &error)),
            }
            match workflows::examine(&github, profile, &repo.name).await {
                Ok(found) => findings.extend(found),
                Err(error) => findings.push(Finding::broken(&repo.name, &error)),
            }
        }
    }
    Ok(findings)
}
