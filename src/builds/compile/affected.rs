//! Which units of a configured tree some pins affect, in the order in which they are checked.

use std::collections::{BTreeSet, HashSet};

use globset::{Glob, GlobSet};

use super::database::is_source;
use super::sources::{Reach, is_header};
use super::tree::ConfiguredTree;
use super::unit::Unit;
use crate::config::gates::Gate;
use crate::engine::calls::PinFiles;
use crate::error::{Error, Result};

/// The first two hold nearly all real errors.
pub const GROUPS: [&str; 3] = [
    "the units that the pins change",
    "upstream's changed units that include the pins' headers",
    "the other units that the pins affect",
];

/// Whether the pin changes a file that could decide how units are compiled, or what is generated.
pub fn may_reconfigure(pin: &PinFiles) -> bool {
    pin.changed
        .iter()
        .any(|path| !is_source(path) && !is_header(path))
}

/// The units that the gate is about.
pub fn gate_units<'t>(gate: &Gate, tree: &'t ConfiguredTree) -> Result<Vec<&'t Unit>> {
    let globs = gate.units.iter().map(|glob| Glob::new(glob));
    let globs = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
    let globs = globs.map_err(Error::bug)?;
    let units = tree.units.iter().flatten();
    Ok(units
        .filter(|unit| globs.is_empty() || globs.is_match(&unit.file))
        .collect())
}

/// What configuring made of a set, beside what it made of the bare tag.
pub struct Reconfiguration<'t> {
    tree: &'t ConfiguredTree<'t>,
    bare: &'t ConfiguredTree<'t>,
    bare_units: HashSet<&'t Unit>,
    bare_files: HashSet<&'t String>,
    /// By any pin of the set. Any other file that differs was generated.
    changed: HashSet<&'t str>,
}

impl<'t> Reconfiguration<'t> {
    pub fn new(tree: &'t ConfiguredTree, bare: &'t ConfiguredTree, pins: &'t [PinFiles]) -> Self {
        let units = bare.units.iter().flatten();
        Self {
            tree,
            bare,
            bare_units: units.clone().collect(),
            bare_files: units.map(|unit| &unit.file).collect(),
            changed: pins
                .iter()
                .flat_map(|pin| &pin.changed)
                .map(String::as_str)
                .collect(),
        }
    }

    /// A file that a pin changes is that pin's, and one that only the build writes is not there yet.
    fn adds(&self, unit: &Unit) -> bool {
        !self.bare_files.contains(&unit.file)
            && !self.changed.contains(unit.file.as_str())
            && self.tree.sources.digest(&unit.file).is_some()
    }

    /// Whether the unit has another command, or reads a generated file with other contents.
    pub fn alters(&self, unit: &Unit, reach: &Reach) -> bool {
        let is_regenerated = |path: &str| {
            !self.changed.contains(path)
                && self.tree.sources.digest(path) != self.bare.sources.digest(path)
        };
        let has_another_command = self.bare_files.contains(&unit.file)
            && !self.bare_units.contains(unit)
            && self.tree.sources.digest(&unit.file).is_some();
        self.adds(unit) || has_another_command || reach.paths().any(is_regenerated)
    }
}

/// Those of `units` that `pins` affect, by `GROUPS`.
pub fn groups<'t>(
    tree: &ConfiguredTree,
    units: &[&'t Unit],
    pins: &[&PinFiles],
    reconfigured: Option<&Reconfiguration>,
) -> [Vec<&'t Unit>; 3] {
    let changed: BTreeSet<_> = pins.iter().flat_map(|pin| &pin.changed).cloned().collect();
    let sources = changed
        .iter()
        .filter(|path| is_source(path))
        .cloned()
        .collect();
    let mut groups = [const { Vec::new() }; 3];
    for &unit in units {
        let reach = tree.sources.reach(unit);
        if reach.meets(&sources) || reconfigured.is_some_and(|found| found.adds(unit)) {
            groups[0].push(unit);
        } else if reach.meets(&changed) {
            let moved_upstream = pins
                .iter()
                .any(|pin| pin.upstream_changed.contains(&unit.file));
            groups[if moved_upstream { 1 } else { 2 }].push(unit);
        } else if reconfigured.is_some_and(|found| found.alters(unit, &reach)) {
            groups[2].push(unit);
        }
    }
    groups
}
