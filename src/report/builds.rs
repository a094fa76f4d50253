//! The report of `verify` or `compare` alone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markup::{Text, Tone};
use super::view::{Detail, View, Viewer, summarise};
use super::{ReportMeta, SCHEMA, render};
use crate::builds::{ComparisonRun, Verification};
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
