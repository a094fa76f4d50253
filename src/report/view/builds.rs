//! The Verify and Compare sections.

use super::{Viewer, place, section};
use crate::builds::{
    ComparisonResult, ComparisonRun, Failure, FeatureRun, GateRun, ProbeRun, Status, Verification,
};
use crate::engine::Standing;
use crate::report::markup::{Block, Part, Section, Text, Tone};
use crate::report::title;
use crate::report::wording::{clip, count};

/// Steps past this many get no column; a failure in one is still listed under the table.
const STEP_COLUMNS: usize = 12;

impl Viewer<'_> {
    pub fn verify(self, verify: Option<&Verification>) -> Section {
        let Some(verify) = verify else {
            return section("Verify", []);
        };
        let gates = &verify.gates;
        let mut steps = Vec::new();
        for step in gates.iter().flat_map(|gate| &gate.steps) {
            if !steps.contains(&&*step.name) && steps.len() < STEP_COLUMNS {
                steps.push(&*step.name);
            }
        }
        let header = ["tag", "gate"]
            .iter()
            .chain(&steps)
            .chain(&["features", "not run", "commit", "tree", "device"]);
        let mut parts =
            Vec::from_iter(self.table(header, gates.iter().map(|gate| gate_row(gate, &steps))));
        let header = ["tag", "gate", "job", "result", "counts", "device"];
        parts.extend(self.table(header, gates.iter().flat_map(job_rows)));
        parts.extend(self.compiling(gates));
        parts.extend(self.build_failures(gates.iter().flat_map(failures_of_gate)));
        if self.detail.context {
            parts.extend(self.list(feature_lines(self, gates)));
            let reasons = verify
                .unchecked
                .iter()
                .map(|excuse| Text::code(&excuse.pin).then(": ").then(&excuse.reason));
            let summary = format!(
                "{} knowingly unchecked",
                count(verify.unchecked.len(), "pin")
            );
            parts.extend(
                self.list(reasons)
                    .map(|list| Part::Fold(Text::new(summary), vec![list])),
            );
        }
        section("Verify", parts)
    }

    pub fn compare(self, runs: &[ComparisonRun]) -> Section {
        let rows = runs.iter().map(|run| {
            let mut arms = Text::join(run.arms.iter().map(|arm| Text::new(&arm.label)), ", ");
            if !arms.is_empty() {
                arms = arms.then("; each twice");
            }
            let result = match run.result {
                ComparisonResult::Same => Text::toned(Tone::Good, "same"),
                ComparisonResult::Different => Text::toned(Tone::Bad, "different"),
                ComparisonResult::Void => Text::toned(Tone::Bad, "void"),
                ComparisonResult::Deferred => Text::toned(Tone::Warning, "deferred"),
            };
            let result = Text::join([result, Text::new(&run.summary)], ": ");
            vec![Text::new(&run.name), arms, result, self.moved_by(run)]
        });
        let mut parts = Vec::from_iter(self.table(["gate", "arms", "result", "cause"], rows));
        parts.extend(self.build_failures(runs.iter().flat_map(|run| {
            let failed = run
                .arms
                .iter()
                .filter_map(|arm| Some((arm, arm.failure.as_ref()?)));
            failed.map(|(arm, failure)| (format!("{}, {}", run.name, arm.label), failure))
        })));
        section("Compare", parts)
    }

    fn moved_by(self, run: &ComparisonRun) -> Text {
        let Some(cause) = &run.cause else {
            return Text::new(run.cause_unknown.as_deref().unwrap_or_default());
        };
        let pull = cause.pr.map(|number| self.upstream_pull(number));
        let tag = cause
            .first_tag
            .as_ref()
            .map(|tag| Text::new(format!("({tag})")));
        let name = pull
            .into_iter()
            .chain([Text::code(cause.sha.short())])
            .chain(tag);
        Text::join([Text::join(name, " "), Text::new(&cause.change)], ": ")
    }

    /// A line for each failure, then the first ones' output.
    fn build_failures<'a>(
        self,
        failures: impl Iterator<Item = (String, &'a Failure)>,
    ) -> Vec<Part> {
        let failures: Vec<_> = failures.collect();
        let lines = failures.iter().map(|(what, failure)| {
            let mut line = Text::new(what)
                .then(" ")
                .and(Text::toned(Tone::Bad, "failed"));
            line = line.then(": ").then(&failure.reason).then(".");
            if let Some(error) = &failure.first_error {
                line = line.then(" First error: ").and(Text::code(error));
            }
            if let Some(path) = failure.path.as_ref().filter(|_| !failure.pins.is_empty()) {
                let file = failure
                    .line
                    .map_or_else(|| Text::code(path), |at| place(path, at));
                line = line.then(" (").and(file).then("; file changed by ");
                line = line.and(self.pins(&failure.pins)).then(")");
            }
            line
        });
        let mut parts = Vec::from_iter(self.list(lines));
        let with_output = failures
            .iter()
            .filter(|(_, failure)| !failure.excerpt.trim().is_empty());
        for (what, failure) in with_output.take(self.detail.failures) {
            // The cause may be in an excerpt's last line, so it gets more room than a hunk's side.
            let mut roomy = self;
            roomy.detail.lines *= 3;
            let output = Block::new("text", roomy.excerpt("", failure.excerpt.lines()));
            let summary = Text::new("Output of ").then(what);
            parts.push(Part::Fold(summary, vec![Part::Block(output)]));
        }
        parts
    }
}

fn gate_row(gate: &GateRun, steps: &[&str]) -> Vec<Text> {
    let tag = crate::report::meta::tag_label(&gate.tag, gate.aged, gate.newest);
    let mut row = vec![Text::new(tag), linked(&gate.gate, &gate.url)];
    row.extend(steps.iter().map(|name| {
        let Some(step) = gate.steps.iter().find(|step| step.name == *name) else {
            return Text::new("–");
        };
        let count = step.count.map(|count| Text::new(count.to_string()));
        match (&step.failure, count) {
            (None, count) => count.unwrap_or(Text::new("ok")),
            (Some(_), count) => Text::join(
                [Text::toned(Tone::Bad, "failed")]
                    .into_iter()
                    .chain(count.map(|count| count.then(" passed"))),
                ", ",
            ),
        }
    }));

    let in_status = |status| {
        gate.features
            .iter()
            .filter(|probe| probe.status == status)
            .count()
    };
    let shown = in_status(Status::Passed);
    row.push(match gate.features.len() {
        0 => Text::default(),
        all if all == shown => Text::new(format!("{shown}/{all}")),
        _ => {
            let rest = [Status::Deferred, Status::Failed].map(|status| match in_status(status) {
                0 => Text::default(),
                some => Text::new(format!("{some} ")).and(status_text(status)),
            });
            Text::join(
                [Text::new(format!("{shown} shown"))]
                    .into_iter()
                    .chain(rest),
                ", ",
            )
        }
    });
    let not_run = |reason| status_text(gate.status).then(": ").then(reason);
    row.push(gate.reason.as_ref().map(not_run).unwrap_or_default());
    let was_built = gate.commit.is_some() || gate.device.is_some();
    let tree = was_built.then(|| Text::code(format!("{:.7}", gate.tree.to_string())));
    row.extend([
        gate.commit
            .map(|commit| Text::code(commit.short()))
            .unwrap_or_default(),
        tree.unwrap_or_default(),
        Text::new(gate.device.as_deref().unwrap_or_default()),
    ]);
    row
}

fn job_rows(gate: &GateRun) -> impl Iterator<Item = Vec<Text>> {
    gate.jobs.iter().map(|job| {
        let counts = job
            .counts
            .iter()
            .map(|(name, count)| Text::new(format!("{name} {count}")));
        let result = match job.status {
            Status::Passed => status_text(job.status),
            status => status_text(status).then(": ").then(&job.result),
        };
        vec![
            Text::new(gate.tag.as_str()),
            Text::new(&gate.gate),
            linked(&job.name, &job.url),
            result,
            Text::list(counts, 10),
            Text::new(&job.device),
        ]
    })
}

/// The name comes from outside, so it stands beside the link and not in it.
fn linked(name: &str, url: &Option<String>) -> Text {
    let link = url.iter().map(|url| Text::link("log", url));
    Text::join([Text::new(name)].into_iter().chain(link), " ")
}

fn failures_of_gate(gate: &GateRun) -> impl Iterator<Item = (String, &Failure)> {
    let steps = gate.steps.iter().map(|step| (&step.name, &step.failure));
    let probes = gate.features.iter().flat_map(|feature| &feature.probes);
    let ran = steps.chain(probes.map(|probe| (&probe.check, &probe.failure)));
    ran.filter_map(|(name, failure)| {
        let what = format!("`{name}` of {} on {}", gate.gate, gate.tag);
        Some((what, failure.as_ref()?))
    })
}

/// One line for each feature and result, naming the gates only where they disagree.
fn feature_lines(viewer: Viewer, gates: &[GateRun]) -> Vec<Text> {
    let mut results: Vec<(&FeatureRun, Text, Vec<String>)> = Vec::new();
    for gate in gates {
        for feature in &gate.features {
            let mut evidence = Text::list(feature.probes.iter().map(probe_evidence), 8);
            if feature.status != Status::Passed {
                let why = if evidence.is_empty() {
                    Text::new("no check")
                } else {
                    evidence
                };
                evidence = status_text(feature.status).then(", ").and(why);
            }
            let run = format!("{} on {}", gate.gate, gate.tag);
            match results
                .iter_mut()
                .find(|known| known.0.name == feature.name && known.1 == evidence)
            {
                Some((.., runs)) => runs.push(run),
                None => results.push((feature, evidence, vec![run])),
            }
        }
    }
    results.sort_by_key(|(feature, ..)| (feature.status != Status::Failed, &feature.name));
    let line = |(feature, evidence, runs): &(&FeatureRun, Text, Vec<String>)| {
        let mut line = Text::new(&feature.name);
        if let Some(owner) = &feature.owner {
            line = line.then(" (").and(viewer.pin(owner)).then(")");
        }
        if results
            .iter()
            .filter(|other| other.0.name == feature.name)
            .count()
            > 1
        {
            line = line
                .then(", ")
                .and(Text::list(runs.iter().map(Text::new), 4));
        }
        line.then(": ").and(evidence.clone())
    };
    results.iter().map(line).collect()
}

fn probe_evidence(probe: &ProbeRun) -> Text {
    let evidence = match probe.check.as_str() {
        "" => Text::new(&probe.evidence),
        check => Text::code(check).then(" ").then(&probe.evidence),
    };
    evidence.then(match probe.passes_on_bare_tag {
        Some(true) => " (also passes on the bare tag)",
        Some(false) => " (fails on the bare tag)",
        None => "",
    })
}

fn status_text(status: Status) -> Text {
    match status {
        Status::Passed => Text::toned(Tone::Good, "passed"),
        Status::Deferred => Text::toned(Tone::Warning, "deferred"),
        Status::Failed => Text::toned(Tone::Bad, "failed"),
    }
}

/// The worst that building found, in a line.
pub fn summarise(verify: Option<&Verification>, compare: &[ComparisonRun]) -> (Tone, String) {
    let gates = verify.map_or(&[][..], |verify| &verify.gates);
    let gate = |status| gates.iter().find(|gate| gate.status == status);
    let comparison = |result| compare.iter().find(|run| run.result == result);
    let error = gates
        .iter()
        .flat_map(GateRun::compile_errors)
        .min_by_key(|error| error.standing == Some(Standing::Inherited));
    let (tone, title) = if let Some(error) = error {
        let who = error
            .pin
            .as_ref()
            .map_or("The set".into(), ToString::to_string);
        (
            Tone::Bad,
            format!(
                "{who} does not compile on {}: {}:{}",
                error.tag, error.path, error.line
            ),
        )
    } else if let Some(run) = gate(Status::Failed) {
        (Tone::Bad, format!("Gate {} fails on {}", run.gate, run.tag))
    } else if let Some(run) = comparison(ComparisonResult::Different) {
        (Tone::Bad, format!("The arms of {} differ", run.name))
    } else if let Some(run) = comparison(ComparisonResult::Void) {
        (Tone::Bad, format!("Comparison {} is void", run.name))
    } else if let Some(run) = gate(Status::Deferred) {
        let title = format!("Gate {} is deferred on {}", run.gate, run.tag);
        (Tone::Warning, title)
    } else if let Some(run) = comparison(ComparisonResult::Deferred) {
        let title = format!("Comparison {} is deferred", run.name);
        (Tone::Warning, title)
    } else if gates.is_empty() && (verify.is_some() || compare.is_empty()) {
        (Tone::Warning, "Nothing was built".into())
    } else {
        let passed = verify.map(|_| format!("{} passed", count(gates.len(), "gate run")));
        let same = (!compare.is_empty())
            .then(|| format!("{} found no difference", count(compare.len(), "comparison")));
        let clauses: Vec<_> = passed.into_iter().chain(same).collect();
        (Tone::Good, clauses.join("; "))
    };
    (tone, clip(&title, title::TITLE_BYTES))
}
