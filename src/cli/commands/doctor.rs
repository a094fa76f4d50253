//! `pinset doctor`

mod app;
mod compiling;
mod machine;
mod repository;
mod scripts;
mod upstream;
mod workflows;

use std::fmt::{self, Display};

use anstyle::AnsiColor;

use crate::builds::Machine;
use crate::cli::{Exit, block_on, terminal};
use crate::error::{Error, Result};
use crate::github::Api;
use crate::model::RepoName;
use crate::server::Settings;

#[derive(clap::Args)]
#[command(
    after_help = "Run it as the server's user, with the server's environment. \
                        It exits with 1 if anything is broken; a warning alone gives 0."
)]
pub struct Args {
    /// Check only this repository [default: all that the App is installed on]
    #[arg(long, value_name = "OWNER/REPO")]
    repo: Option<RepoName>,

    #[command(flatten)]
    api: Api,

    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: Args) -> Result<Exit> {
    let settings = Settings::from_env();
    let mut findings = vec![machine::git()];
    match &settings {
        Ok(settings) => {
            findings.extend(block_on(async {
                let mut found = Vec::from(machine::sandboxes(settings).await);
                found.extend(machine::webhook_settings(settings));
                found.push(machine::database(settings).await);
                found.extend(app::examine(settings, &args).await);
                Ok(found)
            })?);
        }
        Err(error) => findings.push(Finding::broken("settings", error)),
    }
    terminal::print(&findings.iter().map(ToString::to_string).collect::<String>())?;
    Ok(Exit::passed_if(
        findings
            .iter()
            .all(|finding| finding.health != Health::Broken),
    ))
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Sound,
    /// pinset works, but with less than it could do or promise.
    Weak,
    Broken,
}

struct Finding {
    health: Health,
    subject: String,
    seen: String,
    mend: Option<String>,
}

impl Finding {
    fn sound(subject: impl Display, seen: impl Display) -> Self {
        Self {
            health: Health::Sound,
            subject: subject.to_string(),
            seen: seen.to_string(),
            mend: None,
        }
    }

    fn ailing(
        health: Health,
        subject: impl Display,
        seen: impl Display,
        mend: impl Display,
    ) -> Self {
        Self {
            health,
            mend: Some(mend.to_string()),
            ..Self::sound(subject, seen)
        }
    }

    fn broken(subject: impl Display, error: &Error) -> Self {
        Self::ailing(Health::Broken, subject, &error.cause, &error.hint)
    }

    fn of(subject: impl Display, checked: Result<impl Display>) -> Self {
        match checked {
            Ok(seen) => Self::sound(subject, seen),
            Err(error) => Self::broken(subject, &error),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, colour) = match self.health {
            Health::Sound => ("ok  ", AnsiColor::Green),
            Health::Weak => ("warn", AnsiColor::Yellow),
            Health::Broken => ("FAIL", AnsiColor::Red),
        };
        let (style, seen) = (colour.on_default().bold(), terminal::plain(&self.seen));
        writeln!(f, "{style}{word}{style:#}  {}: {seen}", self.subject)?;
        match &self.mend {
            Some(mend) => writeln!(f, "      → {}", terminal::plain(mend)),
            None => Ok(()),
        }
    }
}
