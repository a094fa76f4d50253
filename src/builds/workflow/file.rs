//! What a workflow's file must say before pinset gives it a pin's code to build.

use regex::Regex;
use serde_yaml_ng::Value;

use super::INPUTS;
use crate::error::{Error, Result};
use crate::model::text::TextFile;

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
    let workflow: Value = match serde_yaml_ng::from_str(&TextFile::decode(path, bytes)?.text) {
        Ok(workflow) => workflow,
        Err(error) => return refuse(&format!("is not YAML: {error}"), "correct it"),
    };
    let inputs = &workflow["on"]["workflow_dispatch"]["inputs"];
    if let Some(input) = INPUTS.iter().find(|input| inputs.get(input).is_none()) {
        let fix = format!("under workflow_dispatch, declare: {}", INPUTS.join(", "));
        return refuse(&format!("has no input `{input}`"), &fix);
    }
    if !workflow["run-name"]
        .as_str()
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
    if has_text(&workflow, &|text| secrets.is_match(text)) {
        return refuse("uses `secrets`", no_secrets);
    }
    for (name, job) in workflow["jobs"].as_mapping().into_iter().flatten() {
        let name = name.as_str().unwrap_or_default();
        let setting = |key: &str| job.get(key).or(workflow.get(key));
        if job.get("secrets").is_some() {
            return refuse(&format!("passes secrets to the job {name}"), no_secrets);
        }
        // A token's default permissions are a setting of the repository, and may be to write.
        if setting("permissions")
            .is_none_or(|permissions| has_text(permissions, &|text| text.contains("write")))
        {
            return refuse(
                &format!("may give the job {name} a token that can write"),
                "declare `permissions`, with nothing above `read`",
            );
        }
        let cache = setting("cache-mode").and_then(Value::as_str);
        if on_github_com && !matches!(cache, Some("read" | "none")) {
            return refuse(
                &format!("lets the job {name} write caches that release builds read"),
                "add `cache-mode: read`",
            );
        }
    }
    Ok(())
}

fn has_text(value: &Value, fits: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => fits(text),
        Value::Sequence(items) => items.iter().any(|item| has_text(item, fits)),
        Value::Mapping(fields) => fields.values().any(|field| has_text(field, fits)),
        Value::Tagged(tagged) => has_text(&tagged.value, fits),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
