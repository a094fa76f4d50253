//! The words of the App's checks, where no report gives them.

use super::{Report, Text};
use crate::config::CONFIG_PATH;
use crate::model::TagName;

pub enum CheckNote<'a> {
    Superseded,
    /// With the title of the built-in rules' verdict.
    Provisional(&'a str),
    NoGate,
    NothingToBuild,
}

impl CheckNote<'_> {
    pub fn title(&self) -> String {
        match self {
            Self::Superseded => "Superseded".into(),
            Self::Provisional(title) => format!("Provisional: {title}"),
            Self::NoGate => "No gate is configured".into(),
            Self::NothingToBuild => "Nothing can be built yet".into(),
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Superseded => {
                "This commit was replaced, retargeted, closed or dequeued before the check ended."
                    .into()
            }
            Self::Provisional(_) => "This is what pinset's built-in rules say. The fork's own \
                                     scripts are still running, and they decide."
                .into(),
            Self::NoGate => format!(
                "Nothing was built. Add a `[[gate]]` to `{CONFIG_PATH}` on the target branch."
            ),
            Self::NothingToBuild => {
                "The merged trees are not known. The check `pinset` says why.".into()
            }
        }
    }
}

impl Report {
    /// The title of a check that waits for the commits of its change to age.
    pub fn ageing_title(&self) -> String {
        let merged = self.changes.iter();
        let youngest = merged
            .filter_map(|change| change.merged_tag.as_ref())
            .filter(|tag| self.plan.aged_at(tag).is_some())
            .max_by_key(|tag| self.plan.aged_at(tag));
        match youngest {
            Some(tag) => format!("Waits until {tag} has aged{}", self.at_its_age(tag)),
            None => "Waits until the commits that it brings have aged".into(),
        }
    }

    /// What stands above the report in that check and its comment.
    pub fn ageing_preface(&self) -> String {
        let title = self.ageing_title();
        Text::new(format!("{title}. This check then turns green by itself.")).markdown() + "\n\n"
    }
}

pub fn compiling_title(tag: &TagName, progress: &str) -> String {
    format!("Compiling on {tag}: {progress}")
}

/// Ends the required check's summary.
pub fn page_link(url: &str) -> String {
    let link = Text::link("Will the next nightly build?", url);
    format!("\n{}\n", link.markdown())
}

/// Ends the evidence comment. `offers` is Markdown.
pub fn offers_section(offers: &str) -> String {
    format!("\n\n#### Proposed fixes\n\n{offers}")
}
