//! Whether a repository's compile gates can run on this machine.

use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Finding, Health, repository};
use crate::builds::Machine;
use crate::config::gates::Gate;
use crate::error::{IoContext, Result};
use crate::github::Client;
use crate::model::RepoName;
use crate::sandbox::{self, BuildEnd, BuildSandbox};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Each compiler among the arguments checks a unit that needs its standard library.
const TRIAL: &str = r#"for program; do case $program in
  cc) echo '#include <stdio.h>' >unit.c; cc -fsyntax-only unit.c;;
  c++) echo '#include <string>' >unit.cpp; c++ -fsyntax-only unit.cpp;;
  nvcc) echo '__global__ void kernel() {}' >unit.cu; nvcc -fdevice-syntax-only -c unit.cu;;
  *) command -v "$program";;
esac; done"#;

pub async fn examine(machine: &Machine, github: &Client, repo: &RepoName) -> Result<Vec<Finding>> {
    let config = repository::config(github, repo).await?;
    let gates = config.iter().flat_map(|config| &config.gate);
    let finding = |gate: &Gate| {
        let subject = format!("{repo}, gate {}", gate.name);
        Ok(match why_it_cannot_run(machine, gate)? {
            None => Finding::sound(subject, "its programs run in the build sandbox"),
            Some(why) => Finding::ailing(
                Health::Weak,
                subject,
                format_args!("{why}, so this machine compiles nothing for it"),
                "install that, here or on a worker, or name its folder in PINSET_TOOLCHAINS",
            ),
        })
    };
    gates.filter(|gate| gate.compiles()).map(finding).collect()
}

fn why_it_cannot_run(machine: &Machine, gate: &Gate) -> Result<Option<String>> {
    let offered = match (sandbox::check_builds(), machine.sandbox_for(gate)) {
        (Err(error), _) => return Ok(Some(error.cause)),
        (_, Err(why)) => return Ok(Some(format!("it {why}"))),
        (_, Ok(sandbox)) => sandbox,
    };
    let folder = || TempDir::with_prefix("pinset-").doing("create a temporary folder");
    let (checkout, empty) = (folder()?, folder()?);
    let sandbox = BuildSandbox {
        checkout: checkout.path().into(),
        ..offered
    };
    let mut words = vec!["/bin/sh", "-ec", TRIAL, "trial"];
    words.extend(gate.programs.iter().map(String::as_str));
    let (deadline, stop) = (Instant::now() + TIME_LIMIT, CancellationToken::new());
    let ran = sandbox
        .checked(empty.path().into())?
        .run(&words, deadline, &stop)?;
    let said = String::from_utf8_lossy(&ran.stderr);
    let said = said.lines().next().unwrap_or("it printed nothing");
    Ok((ran.end != BuildEnd::Exited(0))
        .then(|| format!("a trial unit fails in the sandbox ({said})")))
}
