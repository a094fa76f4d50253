//! The feature matrix: runs the manifest's checks on a finished build.

use std::collections::BTreeMap;

use super::builder::Build;
use super::evidence::Transcript;
use super::fork::FORK;
use super::matrix_script::{ScriptRun, Selection};
use super::plan::Checks;
use super::{Failure, FeatureRun, ProbeRun, Status, StepRun};
use crate::config::gates::{Gate, ProbeKind, fill};
use crate::error::Result;
use crate::pinfile::Probe;
use crate::sandbox::{BuildEnd, BuildSandbox};

const BIN: &str = "{bin}/";
const LONGEST_VALUE: usize = 1024;

pub struct Matrix<'a, 'b> {
    build: &'a mut Build<'b>,
    gate: &'a Gate,
    kinds: &'a BTreeMap<String, ProbeKind>,
    /// What `{bin}`, `{fork}` and `{scripts}` stand for.
    folders: BTreeMap<&'static str, String>,
    /// Several features often name one check.
    done: BTreeMap<Invocation, ProbeRun>,
}

/// A kind, filled in with a check's values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Invocation {
    words: Vec<String>,
    /// The names of the programs in `bin` that it runs.
    programs: Vec<String>,
    evidence: Evidence,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Count(String),
    Rows { rows: String, ok: String },
    ScriptReport,
}

impl<'a, 'b> Matrix<'a, 'b> {
    pub fn new(
        build: &'a mut Build<'b>,
        gate: &'a Gate,
        kinds: &'a BTreeMap<String, ProbeKind>,
        scripts: &str,
    ) -> Self {
        let folders = [
            ("bin", format!("{}/{}", BuildSandbox::CHECKOUT, gate.bin)),
            ("fork", FORK.into()),
            ("scripts", scripts.trim_end_matches('/').into()),
        ];
        Self {
            build,
            gate,
            kinds,
            folders: folders.into(),
            done: BTreeMap::new(),
        }
    }

    pub fn feature(&mut self, feature: &Checks) -> Result<FeatureRun> {
        let mut probes = Vec::new();
        for (place, check) in feature.checks.iter().enumerate() {
            self.build.say(&label(check));
            probes.push(self.probe(feature, place)?.named(label(check)));
        }
        Ok(FeatureRun::of(feature, probes))
    }

    /// Hands every check to the gate's script, but those whose programs are missing: only the gate
    /// can say whether that is a fault.
    pub fn by_script(
        &mut self,
        command: &[String],
        features: &[Checks],
    ) -> Result<(StepRun, Vec<FeatureRun>)> {
        let (mut selected, mut held_back) = (Vec::<Selection>::new(), Vec::new());
        for feature in features {
            let (mut places, mut probes) = (Vec::new(), Vec::new());
            for (place, check) in feature.checks.iter().enumerate() {
                let kind = self.kinds.get(&check.kind);
                let known = kind.and_then(|kind| Invocation::of(kind, check, &self.folders).ok());
                match self.without_programs(&known.map(|kind| kind.programs).unwrap_or_default())? {
                    Some(probe) => probes.push(probe.named(label(check))),
                    None => places.push(place),
                }
            }
            held_back.push((feature, probes, !places.is_empty()));
            selected.extend((!places.is_empty()).then_some((feature, places)));
        }
        let folder = |key: &str| self.folders.get(key).cloned();
        let words = command.iter().filter_map(|word| fill(word, folder).ok());
        let words: Vec<_> = words.collect();
        self.build.say("matrix");
        let script = ScriptRun::of(self.build, self.gate, &words, &selected)?;
        let runs = held_back
            .into_iter()
            .map(|(feature, mut probes, was_given)| {
                if was_given {
                    probes.extend(script.probes_of(feature.name));
                }
                FeatureRun::of(feature, probes)
            });
        let runs = runs.collect();
        let step = StepRun {
            name: "matrix".into(),
            count: None,
            failure: script.failure,
        };
        Ok((step, runs))
    }

    fn probe(&mut self, feature: &Checks, place: usize) -> Result<ProbeRun> {
        let check = &feature.checks[place];
        let Some(kind) = self.kinds.get(&check.kind) else {
            let why = "unproven: no [probe] table declares this kind";
            return Ok(ProbeRun::new(Status::Failed, why));
        };
        let invocation = match Invocation::of(kind, check, &self.folders) {
            Ok(invocation) => invocation,
            Err(why) => return Ok(ProbeRun::new(Status::Failed, format!("unproven: {why}"))),
        };
        if let Some(need) = kind
            .needs
            .iter()
            .find(|need| !self.gate.needs.contains(need))
        {
            return Ok(ProbeRun::new(Status::Deferred, format!("needs {need}")));
        }
        if let Some(done) = self.done.get(&invocation) {
            return Ok(done.clone());
        }
        if let Some(probe) = self.without_programs(&invocation.programs)? {
            return Ok(probe);
        }
        let ((count, failure), unit) = match &invocation.evidence {
            Evidence::ScriptReport => return self.alone_by_script(&invocation, feature, place),
            Evidence::Count(pattern) => (self.invoke(&invocation)?.counted(pattern)?, "passed"),
            Evidence::Rows { rows, ok } => (self.invoke(&invocation)?.rows(rows, ok)?, "rows ok"),
        };
        let run = match (failure, count) {
            (Some(failure), _) => ProbeRun::failed(failure),
            (None, count) => {
                let shown = count.map(|count| format!("{count} {unit}"));
                ProbeRun::new(Status::Passed, shown.unwrap_or_default())
            }
        };
        self.done.insert(invocation, run.clone());
        Ok(run)
    }

    fn invoke(&mut self, invocation: &Invocation) -> Result<Transcript> {
        self.build.run(&invocation.words)
    }

    fn alone_by_script(
        &mut self,
        invocation: &Invocation,
        feature: &Checks,
        place: usize,
    ) -> Result<ProbeRun> {
        let selected = [(feature, vec![place])];
        let script = ScriptRun::of(self.build, self.gate, &invocation.words, &selected)?;
        let said = script.probes_of(feature.name);
        let status = said.iter().map(|line| line.status).max();
        let lines = said.iter().filter(|line| Some(line.status) == status);
        let lines: Vec<_> = lines.map(|line| line.evidence.as_str()).collect();
        Ok(match (script.failure, status) {
            (Some(failure), Some(Status::Failed)) if script.has_report => ProbeRun {
                evidence: lines.join("; "),
                ..ProbeRun::failed(failure)
            },
            (Some(failure), _) => ProbeRun::failed(failure),
            (None, status) => ProbeRun::new(status.unwrap_or(Status::Failed), lines.join("; ")),
        })
    }

    /// The result of a probe that cannot run, if the build has not made one of `programs`.
    fn without_programs(&mut self, programs: &[String]) -> Result<Option<ProbeRun>> {
        let (gate, mut missing) = (self.gate, Vec::new());
        for name in programs {
            // Asked inside the sandbox, where a link means what it means to the probe.
            let path = format!("./{}/{name}", gate.bin);
            if self.build.run(&["test", "-x", &path])?.end == BuildEnd::Exited(1) {
                missing.push(name);
            }
        }
        let unexpected = missing.iter().find(|name| !gate.lacks.contains(name));
        let (status, why) = match (unexpected, missing.first()) {
            (Some(name), _) => (
                Status::Failed,
                format!("{name} is missing from {}", gate.bin),
            ),
            (None, Some(name)) => (Status::Deferred, format!("this gate lacks {name}")),
            (None, None) => return Ok(None),
        };
        Ok(Some(ProbeRun::new(status, why)))
    }
}

fn label(check: &Probe) -> String {
    let words = [&check.kind].into_iter().chain(check.values.values());
    words.map(String::as_str).collect::<Vec<_>>().join(" ")
}

impl FeatureRun {
    fn of(feature: &Checks, mut probes: Vec<ProbeRun>) -> Self {
        if probes.is_empty() {
            probes.push(ProbeRun::new(Status::Failed, "unproven").named("no checks".into()));
        }
        Self {
            name: feature.name.into(),
            owner: feature.owner.cloned(),
            status: probes
                .iter()
                .map(|probe| probe.status)
                .max()
                .unwrap_or(Status::Failed),
            probes,
        }
    }
}

impl ProbeRun {
    pub(super) fn new(status: Status, evidence: impl ToString) -> Self {
        Self {
            check: String::new(),
            status,
            evidence: evidence.to_string(),
            failure: None,
            passes_on_bare_tag: None,
        }
    }

    fn failed(failure: Failure) -> Self {
        let run = Self::new(Status::Failed, &failure.reason);
        Self {
            failure: Some(failure),
            ..run
        }
    }

    fn named(self, check: String) -> Self {
        Self { check, ..self }
    }
}

impl Invocation {
    fn of(
        kind: &ProbeKind,
        check: &Probe,
        folders: &BTreeMap<&str, String>,
    ) -> Result<Self, String> {
        let unusable = |value: &String| value.len() > LONGEST_VALUE || value.contains('\0');
        if check.values.values().any(unusable) {
            return Err("a value is too long or holds a NUL".into());
        }
        let lacking = |key| format!("the check has no {key:?}");
        let word = |template: &str| {
            let value = |key: &str| folders.get(key).or(check.values.get(key)).cloned();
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
        let (mut words, mut programs) = (Vec::new(), kind.programs.clone());
        for template in templates {
            if let Some(name) = template.strip_prefix(BIN) {
                programs.push(word(name)?);
            }
            words.push(word(template)?);
        }
        let evidence = match (&kind.count, &kind.rows, &kind.ok) {
            _ if kind.matrix => Evidence::ScriptReport,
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
