//! What changed between two sets.

use crate::model::Pin;

/// One pin that differs. At least one of `before` and `after` is there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PinDiff {
    /// `None` if it was added.
    pub before: Option<Pin>,
    /// `None` if it was dropped.
    pub after: Option<Pin>,
    /// It changed places with other pins. As few pins as possible are called moved.
    pub moved: bool,
}

impl PinDiff {
    pub fn repinned(&self) -> bool {
        matches!((&self.before, &self.after), (Some(old), Some(new)) if old.commit != new.commit)
    }

    pub fn made_optional(&self) -> bool {
        matches!((&self.before, &self.after), (Some(old), Some(new)) if old.required && !new.required)
    }

    pub fn made_required(&self) -> bool {
        matches!((&self.before, &self.after), (Some(old), Some(new)) if !old.required && new.required)
    }
}

/// The pins that differ, in the order of `after`, and then the dropped ones.
pub fn diff(before: &[Pin], after: &[Pin]) -> Vec<PinDiff> {
    let origins = origins(before, after);
    let in_place = longest_ascending(&origins.iter().flatten().copied().collect::<Vec<_>>());
    let kept = after.iter().zip(&origins).map(|(pin, origin)| PinDiff {
        before: origin.and_then(|index| before.get(index)).cloned(),
        after: Some(pin.clone()),
        moved: origin.is_some_and(|index| !in_place.contains(&index)),
    });
    let dropped = before
        .iter()
        .enumerate()
        .filter(|(index, _)| !origins.contains(&Some(*index)))
        .map(|(_, pin)| PinDiff {
            before: Some(pin.clone()),
            after: None,
            moved: false,
        });
    kept.filter(|pin| {
        pin.before.is_none()
            || pin.moved
            || pin.repinned()
            || pin.made_optional()
            || pin.made_required()
    })
    .chain(dropped)
    .collect()
}

/// For each pin of `after`, its place in `before`. Equal commits are paired first, so that removing
/// one of two entries for a pull request reads as a drop and not as a repin.
fn origins(before: &[Pin], after: &[Pin]) -> Vec<Option<usize>> {
    let mut unpaired: Vec<_> = before.iter().enumerate().collect();
    let mut origins = vec![None; after.len()];
    for any_commit in [false, true] {
        for (pin, origin) in after.iter().zip(&mut origins) {
            if origin.is_none() {
                let found = unpaired.iter().position(|(_, old)| {
                    old.same_pr(pin) && (any_commit || old.commit == pin.commit)
                });
                *origin = found.map(|index| unpaired.remove(index).0);
            }
        }
    }
    origins
}

/// A longest ascending subsequence of distinct values.
fn longest_ascending(values: &[usize]) -> Vec<usize> {
    // For each length, the run of that length that ends lowest.
    let mut runs: Vec<Vec<usize>> = vec![Vec::new()];
    for value in values {
        let length = runs.partition_point(|run| run.last() < Some(value));
        let mut run = runs.get(length - 1).cloned().unwrap_or_default();
        run.push(*value);
        match runs.get_mut(length) {
            Some(beaten) => *beaten = run,
            None => runs.push(run),
        }
    }
    runs.pop().unwrap_or_default()
}
