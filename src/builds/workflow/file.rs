//! What a workflow's file must say before pinset gives it a pin's code to build.

use regex::Regex;

use super::INPUTS;
use crate::error::{Error, Result};
use crate::model::text::TextFile;
use crate::model::yaml::{self, Node};

/// An error unless pinset can start and find the workflow, and no job of it gets a secret or can
/// write. `bytes` is `None` for a missing file. Only github.com can keep a job from writing caches.
pub fn check_file(path: &str, bytes: Option<&[u8]>, on_github_com: bool) -> Result<()> {
    let refuse = |cause: &str, fix: &str| Err(Error::input(format!("{path} {cause}"), fix));
    let Some(bytes) = bytes else {
        return refuse(
            "is not on the default branch",
            "merge it, or correct `workflow` in the gate",
        );
    };
    let workflow = yaml::parse(&TextFile::decode(path, bytes)?)?;
    let inputs = &workflow["on"]["workflow_dispatch"]["inputs"];
    if let Some(input) = INPUTS.iter().find(|input| !inputs.has(input)) {
        let fix = format!("under workflow_dispatch, declare: {}", INPUTS.join(", "));
        return refuse(&format!("has no input `{input}`"), &fix);
    }
    if !workflow["run-name"]
        .text()
        .is_some_and(|name| name.contains("inputs.id"))
    {
        return refuse(
            "does not name its runs by `id`",
            "put ${{ inputs.id }} in its run-name, by which pinset finds a run",
        );
    }
    // Within an expression, `}}` may stand in a quoted string.
    let secrets = r"(?is)\$\{\{(?:'[^']*'|[^'}]|\}[^}'])*\bsecrets\b";
    let secrets = Regex::new(secrets).map_err(Error::bug)?;
    let no_secrets = "remove that: a pin's code could read them";
    if workflow.has_text(|text| secrets.is_match(text)) {
        return refuse("uses `secrets`", no_secrets);
    }
    for (name, job) in workflow["jobs"].pairs() {
        let name = name.text().unwrap_or_default();
        let setting = |key: &str| {
            if job.has(key) {
                job.get(key)
            } else {
                workflow.get(key)
            }
        };
        if job.has("secrets") {
            return refuse(&format!("passes secrets to the job {name}"), no_secrets);
        }
        // A token's default permissions are a setting of the repository, and may be to write.
        if setting("permissions")
            .is_none_or(|permissions| permissions.has_text(|text| text.contains("write")))
        {
            return refuse(
                &format!("may give the job {name} a token that can write"),
                "declare `permissions`, with nothing above `read`",
            );
        }
        let cache = setting("cache-mode").and_then(Node::text);
        if on_github_com && !matches!(cache, Some("read" | "none")) {
            return refuse(
                &format!("lets the job {name} write caches that release builds read"),
                "add `cache-mode: read`",
            );
        }
    }
    Ok(())
}
