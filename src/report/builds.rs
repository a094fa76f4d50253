//! The report of `verify` or `compare` alone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markup::{Text, Tone};
use super::view::{Detail, View, Viewer};
use super::wording::{clip, count};
use super::{ReportMeta, SCHEMA, render, title};
use crate::builds::{ComparisonResult, ComparisonRun, GateRun, Status, Verification};
use crate::engine::Standing;
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Builds {
    /// The version of this format. Fields may be added without raising it.
    pub schema: u32,
    /// Every gate ran and passed, and every comparison gave the same result on each arm.
    pub ok: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compare: Vec<ComparisonRun>,
    #[serde(skip)]
    about: ReportMeta,
}

impl Builds {
    pub fn new(verify: Option<Verification>, compare: Vec<ComparisonRun>) -> Self {
        Self {
            schema: SCHEMA,
            ok: summarise(verify.as_ref(), &compare).0 == Tone::Good,
            verify,
            compare,
            about: ReportMeta::default(),
        }
    }

    /// With this, it can name pins as the fork does, and give commands that find the same set.
    pub fn about(self, about: ReportMeta) -> Self {
        Self { about, ..self }
    }

    /// One line of plain text.
    pub fn title(&self) -> String {
        summarise(self.verify.as_ref(), &self.compare).1
    }

    pub fn markdown(&self, limit: usize) -> Result<String> {
        render::markdown(|detail| self.view(detail), &Text::default(), limit)
    }

    pub fn text(&self, columns: usize) -> Result<String> {
        render::terminal(&self.view(Detail::TERMINAL), &Text::default(), columns)
    }

    fn view(&self, detail: Detail) -> View {
        let about = &self.about;
        let viewer = Viewer { about, detail };
        let (tone, title) = summarise(self.verify.as_ref(), &self.compare);
        let gaps = self.verify.iter().flat_map(|verify| &verify.not_covered);
        let sections = vec![
            viewer.verify(self.verify.as_ref()),
            viewer.compare(&self.compare),
            viewer.not_covered(gaps),
        ];
        View::new(tone, Text::new(title), Vec::new(), sections)
    }
}

/// The worst that building found, in a line.
pub(super) fn summarise(
    verify: Option<&Verification>,
    compare: &[ComparisonRun],
) -> (Tone, String) {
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
