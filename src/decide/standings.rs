//! New, inherited or fixed: each failure against the baseline's, item by item.

use std::collections::HashMap;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::audit::{AuditRow, Level};
use crate::engine::{Effect, Finding, Merge, PinOutcome, Standing, TagOutcome};
use crate::model::{PinName, TagName, TreeId};

/// How the set that this one is compared with fared on one tag.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BaselineTag {
    pub tag: TagName,
    pub tree: TreeId,
    pub ok: bool,
    pub pins: Vec<BaselinePin>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BaselinePin {
    pub pin: PinName,
    pub merge: Merge,
}

impl From<&TagOutcome> for BaselineTag {
    fn from(tag: &TagOutcome) -> Self {
        let pins = tag.pins.iter().map(|outcome| BaselinePin {
            pin: outcome.pin.clone(),
            merge: outcome.merge,
        });
        Self {
            tag: tag.tag.clone(),
            tree: tag.tree,
            ok: tag.ok,
            pins: pins.collect(),
        }
    }
}

/// A failure of the baseline that is gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fixed {
    /// `refused`, `contract`, or the name of a merge check or audit rule.
    pub rule: String,
    pub pin: Option<PinName>,
    pub path: Option<String>,
    /// Where the baseline has it. Empty for an audit error.
    pub tags: Vec<TagName>,
}

/// The baseline's items. Each excuses one item only, so a second copy of an old fault is new.
struct BaselineFailures<T>(HashMap<T, usize>);

impl<T: Eq + Hash> BaselineFailures<T> {
    fn new(items: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        for item in items {
            *counts.entry(item).or_default() += 1;
        }
        Self(counts)
    }

    fn spend(&mut self, item: &T) -> bool {
        let left = self.0.get_mut(item).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }

    fn standing(&mut self, items: impl IntoIterator<Item = T>) -> Standing {
        if items.into_iter().all(|item| self.spend(&item)) {
            Standing::Inherited
        } else {
            Standing::New
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Damage {
    /// The pin does not merge. This stands alone where no file is to blame.
    Refused(Option<String>),
    RefusedIn(String),
    /// The contract is broken in a file, by the loss of this text or of the whole file.
    Lost(String, Option<String>),
}

/// The commit is no part of an item, so a repin that fails only as the old commit did inherits.
fn pin_items(outcome: &PinOutcome) -> Vec<(PinName, Damage)> {
    let mut damage = Vec::new();
    if outcome.merge == Merge::Refused {
        let refused = outcome.conflicts.iter().filter(|file| !file.resolved);
        damage.extend(refused.map(|file| Damage::RefusedIn(file.path.clone())));
    }
    for problem in &outcome.contract.problems {
        let lost = |text| Damage::Lost(problem.path.clone(), text);
        if problem.missing.is_empty() {
            damage.push(lost(None));
        }
        damage.extend(problem.missing.iter().cloned().map(Some).map(lost));
    }
    if damage.is_empty() && outcome.failed() {
        damage.push(Damage::Refused(outcome.reason.clone()));
    }
    let item = |damage| (outcome.pin.clone(), damage);
    damage.into_iter().map(item).collect()
}

fn finding_item(finding: &Finding) -> [String; 3] {
    [&finding.rule, &finding.path, &finding.subject].map(Clone::clone)
}

fn audit_item(row: &AuditRow) -> impl Eq + Hash + use<> {
    // Without a pin, only the message tells one fault of a rule from another.
    let message = row.pin.is_none().then(|| row.message.clone());
    let entry = (row.pin.clone(), row.sha);
    (row.rule.clone(), row.level as u8, entry, message)
}

pub fn judge_tags(tags: &mut [TagOutcome], baseline: &[TagOutcome], fixed: &mut Vec<Fixed>) {
    for tag in tags {
        let before = baseline.iter().find(|before| before.commit == tag.commit);
        let (pins, findings) = before.map_or((&[][..], &[][..]), |before| {
            (&before.pins, &before.findings)
        });
        judge_pins(tag, pins, fixed);
        judge_findings(tag, findings, fixed);
    }
}

fn judge_pins(tag: &mut TagOutcome, before: &[PinOutcome], fixed: &mut Vec<Fixed>) {
    let mut excuses = BaselineFailures::new(before.iter().flat_map(pin_items));
    for outcome in &mut tag.pins {
        let failed_before = |old: &PinOutcome| old.pin == outcome.pin && old.failed();
        let could_stop = |old: &PinOutcome| failed_before(old) && old.effect() != Effect::Advisory;
        let stops_anew = outcome.effect() != Effect::Advisory && !before.iter().any(could_stop);
        outcome.standing = if outcome.failed() && stops_anew {
            Some(Standing::New)
        } else if outcome.failed() {
            Some(excuses.standing(pin_items(outcome)))
        } else {
            before.iter().any(failed_before).then_some(Standing::Fixed)
        };
    }
    for old in before.iter().filter(|old| old.failed()) {
        if !tag
            .pins
            .iter()
            .any(|now| now.pin == old.pin && now.failed())
        {
            let rule = match old.merge {
                Merge::Refused => "refused",
                _ => "contract",
            };
            note_fixed(fixed, rule, Some(&old.pin), None, Some(&tag.tag));
        }
    }
}

fn judge_findings(tag: &mut TagOutcome, before: &[Finding], fixed: &mut Vec<Fixed>) {
    let mut excuses = BaselineFailures::new(before.iter().map(finding_item));
    for finding in &mut tag.findings {
        let item = finding_item(finding);
        // A fault that the nightly used to pass over excuses none that now stops it.
        let could_stop =
            |old: &Finding| old.effect != Effect::Advisory && finding_item(old) == item;
        let stops_anew = finding.effect != Effect::Advisory && !before.iter().any(could_stop);
        let standing = excuses.standing([item]);
        finding.standing = Some(if stops_anew { Standing::New } else { standing });
    }
    for old in before {
        if excuses.spend(&finding_item(old)) {
            note_fixed(fixed, &old.rule, None, Some(&old.path), Some(&tag.tag));
        }
    }
}

pub fn judge_audit(rows: &mut [AuditRow], before: &[AuditRow], fixed: &mut Vec<Fixed>) {
    let mut excuses = BaselineFailures::new(before.iter().map(audit_item));
    for row in rows.iter_mut() {
        row.standing = Some(excuses.standing([audit_item(row)]));
    }
    for old in before.iter().filter(|old| old.level == Level::Error) {
        if !rows
            .iter()
            .any(|now| now.rule == old.rule && now.pin == old.pin)
        {
            note_fixed(fixed, &old.rule, old.pin.as_ref(), None, None);
        }
    }
}

fn note_fixed(
    fixed: &mut Vec<Fixed>,
    rule: &str,
    pin: Option<&PinName>,
    path: Option<&String>,
    tag: Option<&TagName>,
) {
    let same = |known: &&mut Fixed| {
        known.rule == rule && known.pin.as_ref() == pin && known.path.as_ref() == path
    };
    match fixed.iter_mut().find(same) {
        Some(known) if known.tags.last() == tag => {}
        Some(known) => known.tags.extend(tag.cloned()),
        None => fixed.push(Fixed {
            rule: rule.into(),
            pin: pin.cloned(),
            path: path.cloned(),
            tags: tag.cloned().into_iter().collect(),
        }),
    }
}
