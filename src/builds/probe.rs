//! The feature matrix: runs the manifest's checks on a finished build.

use std::collections::BTreeMap;

use super::builder::Build;
use super::evidence::Transcript;
use super::plan::Checks;
use super::{Failure, FeatureRun, ProbeRun, Status};
use crate::config::gates::{Gate, ProbeKind, fill};
use crate::error::Result;
use crate::pinfile::Probe;
use crate::sandbox::{BuildSandbox, End};

const BIN: &str = "{bin}/";
const LONGEST_VALUE: usize = 1024;

pub struct Matrix<'a, 'b> {
    build: &'a mut Build<'b>,
    gate: &'a Gate,
    kinds: &'a BTreeMap<String, ProbeKind>,
    /// Several features often name one check.
    done: BTreeMap<Invocation, ProbeRun>,
}

/// A kind, filled in with a check's values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Invocation {
    words: Vec<String>,
    /// The programs of the build among `words`: each one's name and path.
    programs: Vec<(String, String)>,
    evidence: Evidence,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Count(String),
    Rows { rows: String, ok: String },
}

impl<'a, 'b> Matrix<'a, 'b> {
    pub fn new(
        build: &'a mut Build<'b>,
        gate: &'a Gate,
        kinds: &'a BTreeMap<String, ProbeKind>,
    ) -> Self {
        Self {
            build,
            gate,
            kinds,
            done: BTreeMap::new(),
        }
    }

    pub fn feature(&mut self, feature: &Checks) -> Result<FeatureRun> {
        let mut probes = Vec::new();
        for check in feature.checks {
            let words = [&check.kind].into_iter().chain(check.values.values());
            let label = words.map(String::as_str).collect::<Vec<_>>().join(" ");
            self.build.say(&label);
            probes.push(ProbeRun {
                check: label,
                ..self.probe(check)?
            });
        }
        if probes.is_empty() {
            probes.push(ProbeRun {
                check: "no checks".into(),
                ..outcome(Status::Failed, "unproven")
            });
        }
        Ok(FeatureRun {
            name: feature.name.into(),
            owner: feature.owner.cloned(),
            status: probes
                .iter()
                .map(|probe| probe.status)
                .max()
                .unwrap_or(Status::Failed),
            probes,
        })
    }

    fn probe(&mut self, check: &Probe) -> Result<ProbeRun> {
        let Some(kind) = self.kinds.get(&check.kind) else {
            return Ok(outcome(
                Status::Failed,
                "unproven: no [probe] table declares this kind",
            ));
        };
        let invocation = match Invocation::of(kind, check, self.gate) {
            Ok(invocation) => invocation,
            Err(why) => return Ok(outcome(Status::Failed, format!("unproven: {why}"))),
        };
        if let Some(need) = kind
            .needs
            .iter()
            .find(|need| !self.gate.needs.contains(need))
        {
            return Ok(outcome(Status::Deferred, format!("needs {need}")));
        }
        if let Some(done) = self.done.get(&invocation) {
            return Ok(done.clone());
        }
        let run = self.invoke(&invocation)?;
        self.done.insert(invocation, run.clone());
        Ok(run)
    }

    fn invoke(&mut self, invocation: &Invocation) -> Result<ProbeRun> {
        let mut missing = Vec::new();
        for (name, path) in &invocation.programs {
            // Asked inside the sandbox, where a link means what it means to the probe.
            if self.build.run(&["test", "-x", path])?.end == End::Exited(1) {
                missing.push(name);
            }
        }
        if let Some(name) = missing.iter().find(|name| !self.gate.lacks.contains(name)) {
            return Ok(outcome(
                Status::Failed,
                format!("{name} is missing from {}", self.gate.bin),
            ));
        }
        if let Some(name) = missing.first() {
            return Ok(outcome(Status::Deferred, format!("this gate lacks {name}")));
        }
        let transcript = self.build.run(&invocation.words)?;
        let (shown, failure) = invocation.evidence.in_output(&transcript)?;
        let Some(failure) = failure else {
            return Ok(outcome(Status::Passed, shown));
        };
        let failed = outcome(Status::Failed, &failure.reason);
        Ok(ProbeRun {
            failure: Some(failure),
            ..failed
        })
    }
}

fn outcome(status: Status, evidence: impl ToString) -> ProbeRun {
    ProbeRun {
        check: String::new(),
        status,
        evidence: evidence.to_string(),
        failure: None,
        passes_on_bare_tag: None,
    }
}

impl Invocation {
    fn of(kind: &ProbeKind, check: &Probe, gate: &Gate) -> Result<Self, String> {
        let unusable = |value: &String| value.len() > LONGEST_VALUE || value.contains('\0');
        if check.values.values().any(unusable) {
            return Err("a value is too long or holds a NUL".into());
        }
        let lacking = |key| format!("the check has no {key:?}");
        let bin = format!("{}/{}", BuildSandbox::CHECKOUT, gate.bin);
        let word = |template: &str| {
            let value = |key: &str| {
                if key == "bin" {
                    Some(&bin)
                } else {
                    check.values.get(key)
                }
                .cloned()
            };
            fill(template, value).map_err(lacking)
        };
        let pattern = |template: &String| {
            fill(template, |key| {
                check.values.get(key).map(|value| regex::escape(value))
            })
            .map_err(lacking)
        };
        let complete = |group: &&Vec<String>| group.iter().all(|template| word(template).is_ok());
        let templates = kind
            .command
            .iter()
            .chain(kind.optional.iter().filter(complete).flatten());
        let (mut words, mut programs) = (Vec::new(), Vec::new());
        for template in templates {
            if let Some(name) = template.strip_prefix(BIN) {
                programs.push((word(name)?, word(template)?));
            }
            words.push(word(template)?);
        }
        let evidence = match (&kind.count, &kind.rows, &kind.ok) {
            (Some(count), ..) => Evidence::Count(pattern(count)?),
            (_, Some(rows), Some(ok)) => Evidence::Rows {
                rows: pattern(rows)?,
                ok: pattern(ok)?,
            },
            _ => return Err("its kind asks for no evidence".into()),
        };
        Ok(Self {
            words,
            programs,
            evidence,
        })
    }
}

impl Evidence {
    fn in_output(&self, transcript: &Transcript) -> Result<(String, Option<Failure>)> {
        let ((count, failure), unit) = match self {
            Self::Count(pattern) => (transcript.counted(pattern)?, "passed"),
            Self::Rows { rows, ok } => (transcript.rows(rows, ok)?, "rows ok"),
        };
        Ok((
            count
                .map(|count| format!("{count} {unit}"))
                .unwrap_or_default(),
            failure,
        ))
    }
}
