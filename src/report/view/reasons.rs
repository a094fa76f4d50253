//! Why a change is needed: what broke the pins that it mends, and who took those that it drops.

use super::broken::{files, since};
use super::{Viewer, section};
use crate::decide::Fault;
use crate::engine::Repair;
use crate::engine::audit::{InUpstream, PinChange};
use crate::model::PinName;
use crate::report::Report;
use crate::report::markup::{Section, Text};

impl Viewer<'_> {
    pub(super) fn reasons(self, report: &Report) -> Section {
        let is_retired = |pin: &PinName| {
            let upstream = report
                .change(pin)
                .and_then(|change| change.in_upstream.as_ref());
            upstream.is_some_and(|upstream| upstream.first_tag.is_some())
        };
        let repair_of = |pin: &PinName| {
            report
                .repairs
                .iter()
                .find(|repair| repair.before.pin == *pin)
        };
        let mended = report
            .repairs
            .iter()
            .filter(|repair| !is_retired(&repair.before.pin))
            .map(|repair| self.mending_row(report, &repair.before.pin, Some(repair)));
        let in_good_time = report
            .changes
            .iter()
            .filter(|change| change.merged_upstream.is_some() && change.replaces.is_none())
            .filter(|change| repair_of(&change.pin).is_none())
            .map(|change| self.mending_row(report, &change.pin, None));
        let mending = [
            "pin",
            "broken by",
            "since",
            "files",
            "merged",
            "fast-forward",
            "new commit",
        ];
        let dropped = report.changes_once().filter_map(|change| {
            let upstream = change.in_upstream.as_ref()?;
            Some(self.drop_row(report, &change.pin, upstream))
        });
        let dropping = ["dropped", "upstream commit", "first tag", "in the aged tag"];
        let tables = [
            self.table(mending, mended.chain(in_good_time)),
            self.table(dropping, dropped),
        ];
        section("Why", tables.into_iter().flatten())
    }

    fn mending_row(self, report: &Report, pin: &PinName, repair: Option<&Repair>) -> Vec<Text> {
        let mut row = vec![self.linked_pin(report, pin)];
        row.extend(match repair {
            Some(Repair { tags, before }) => {
                let fault = Fault::of_pin(before);
                let since = Text::new(since(report, fault, tags.first()));
                [self.culprits(report, fault), since, files(fault)]
            }
            None => Default::default(),
        });
        let mut successors = report.changes.iter();
        let successor = successors.find(|change| change.replaces.as_ref() == Some(pin));
        row.extend(match successor.or_else(|| report.change(pin)) {
            Some(change) => remedy(change),
            None => [Text::default(), Text::default(), Text::new("unchanged")],
        });
        row
    }

    fn drop_row(self, report: &Report, pin: &PinName, upstream: &InUpstream) -> Vec<Text> {
        let commit = upstream.commit.map(|commit| Text::code(commit.short()));
        let pull = upstream.pr.map(|number| self.upstream_pull(number));
        let first_tag = match (&upstream.first_tag, upstream.commit) {
            (Some(tag), _) => Text::new(tag.as_str()),
            (None, Some(_)) => Text::new("none has the work"),
            (None, None) => Text::new("none: upstream has not taken it"),
        };
        let share = match (upstream.in_base, upstream.lines) {
            (_, 0) => String::new(),
            (in_base, lines) => format!("{in_base}/{lines} lines"),
        };
        vec![
            self.linked_pin(report, pin),
            Text::join(pull.into_iter().chain(commit), " "),
            first_tag,
            Text::new(share),
        ]
    }
}

/// What was merged, whether the branch only moved forward, and the new commit.
fn remedy(change: &PinChange) -> [Text; 3] {
    let merged = match (&change.merged_tag, change.merged_upstream) {
        (Some(tag), _) => Text::new(tag.as_str()),
        (None, Some(commit)) => Text::code(commit.short()).then(", untagged"),
        (None, None) => Text::default(),
    };
    let fast_forward = match change.fast_forward {
        Some(true) => "yes",
        Some(false) => "no",
        None => "",
    };
    let commit = match &change.after {
        Some(after) => Text::code(after.sha.short()),
        None => Text::new("dropped"),
    };
    [merged, Text::new(fast_forward), commit]
}
