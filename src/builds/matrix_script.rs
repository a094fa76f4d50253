//! Hands checks to a script of the fork's, and reads its report.
//!
//! The script is called as `SCRIPT --build-dir DIR --feature-checks FILE --report FILE [--gpu]`.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::builder::Build;
use super::evidence::Transcript;
use super::plan::Checks;
use super::{Failure, ProbeRun, Status};
use crate::config::gates::Gate;
use crate::error::Result;
use crate::sandbox::BuildSandbox;

/// The report ends with the sandbox's `/tmp`, so it is printed, and all else goes to standard error.
const WRAPPER: &str =
    r#""$@" --report /tmp/report.json >&2; code=$?; cat /tmp/report.json 2>/dev/null; exit $code"#;
const MAX_LINES: usize = 100;

#[derive(Deserialize)]
struct Report {
    ok: bool,
    features: Vec<Reported>,
}

#[derive(Deserialize)]
struct Reported {
    feature: String,
    #[serde(default)]
    results: Value,
    #[serde(default)]
    problems: Value,
    #[serde(default)]
    deferred: Value,
}

pub struct ScriptRun {
    features: Vec<Reported>,
    pub has_report: bool,
    /// What speaks against the run as a whole.
    pub failure: Option<Failure>,
}

/// One feature of the manifest that the script is given, with the places of the checks to keep.
pub type Selection<'a> = (&'a Checks<'a>, Vec<usize>);

impl ScriptRun {
    pub fn of(
        build: &mut Build,
        gate: &Gate,
        command: &[String],
        selected: &[Selection],
    ) -> Result<Self> {
        let manifest = build.hand_over("feature-checks.json", &manifest(selected).to_string())?;
        let bin = Path::new(BuildSandbox::CHECKOUT).join(&gate.bin);
        let build_dir = bin.parent().filter(|_| bin.ends_with("bin"));
        let build_dir = build_dir.unwrap_or(&bin).to_string_lossy();
        let mut words = vec!["/bin/sh", "-c", WRAPPER, "sh"];
        words.extend(command.iter().map(String::as_str));
        words.extend(["--build-dir", &build_dir, "--feature-checks", &manifest]);
        words.extend(build.has_gpu().then_some("--gpu"));
        Ok(Self::read(&build.run(&words)?))
    }

    fn read(transcript: &Transcript) -> Self {
        let (features, fault) = match serde_json::from_slice::<Report>(&transcript.stdout) {
            Ok(report) => {
                let fault = (!report.ok).then(|| "reported a failure".to_owned());
                (report.features, fault)
            }
            Err(_) if transcript.stdout.is_empty() => (Vec::new(), Some("wrote no report".into())),
            Err(error) => {
                let fault = format!("wrote an unreadable report: {error}");
                (Vec::new(), Some(fault))
            }
        };
        Self {
            has_report: !features.is_empty(),
            features,
            failure: transcript
                .bad_end()
                .or_else(|| Some(transcript.fail(fault?))),
        }
    }

    /// A line for each thing that the script says of `feature`. Silence proves nothing.
    pub fn probes_of(&self, feature: &str) -> Vec<ProbeRun> {
        let mut probes = Vec::new();
        for reported in self.features.iter().filter(|line| line.feature == feature) {
            for (said, status) in [
                (&reported.problems, Status::Failed),
                (&reported.deferred, Status::Deferred),
                (&reported.results, Status::Passed),
            ] {
                let lines = lines(said).into_iter().take(MAX_LINES);
                probes.extend(lines.map(|line| ProbeRun::new(status, line)));
            }
        }
        if probes.is_empty() {
            let why = "unproven: the script reports nothing of it";
            probes.push(ProbeRun::new(Status::Failed, why));
        }
        probes
    }
}

fn manifest(selected: &[Selection]) -> Value {
    let feature = |(feature, places): &Selection| {
        let checks: Vec<_> = places.iter().map(|at| check(feature, *at)).collect();
        let entry = json!({"owner": feature.owner, "checks": checks});
        (feature.name.to_owned(), entry)
    };
    let features: Map<_, _> = selected.iter().map(feature).collect();
    json!({"schema": 1, "features": features, "unchecked": {}})
}

fn check(feature: &Checks, place: usize) -> Map<String, Value> {
    let check = &feature.checks[place];
    let unquoted = feature.unquoted.get(place).map_or(&[][..], Vec::as_slice);
    let values = check.values.iter().map(|(key, text)| {
        let typed = unquoted.contains(key).then(|| text.parse().ok()).flatten();
        (key.clone(), typed.unwrap_or_else(|| json!(text)))
    });
    values.chain([("kind".into(), json!(check.kind))]).collect()
}

/// Only the report's outline is fixed, so an item of any shape is shown by its words.
fn lines(said: &Value) -> Vec<String> {
    match said {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Number(count) if count.as_u64() == Some(0) => Vec::new(),
        Value::Array(items) => items.iter().map(words).collect(),
        other => Vec::from_iter(Some(words(other)).filter(|line| !line.is_empty())),
    }
}

fn words(item: &Value) -> String {
    let parts: Vec<_> = match item {
        Value::String(text) => return text.clone(),
        Value::Null => return String::new(),
        Value::Array(items) => items.iter().map(words).collect(),
        Value::Object(fields) => fields.values().map(words).collect(),
        other => return other.to_string(),
    };
    parts.join(" ").trim().into()
}
