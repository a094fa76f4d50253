//! The mistakes in gates, probes and comparisons that their types cannot rule out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use regex::Regex;

use super::{Arm, Comparison, FOLDER_KEYS, Gate, ProbeKind, fill};
use crate::config::checked::is_repository_path;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid {
    /// Where it is, such as `["gate", "0", "step", "1", "count"]`.
    pub keys: Vec<String>,
    pub cause: String,
    pub fix: &'static str,
}

/// `place` is the keys, joined by `/`.
fn require(
    holds: bool,
    place: &str,
    cause: impl ToString,
    fix: &'static str,
) -> Result<(), Invalid> {
    if holds {
        return Ok(());
    }
    Err(Invalid {
        keys: place.split('/').map(String::from).collect(),
        cause: cause.to_string(),
        fix,
    })
}

pub fn validate(
    gates: &[Gate],
    probes: &BTreeMap<String, ProbeKind>,
    comparisons: &[Comparison],
) -> Result<(), Invalid> {
    distinct_names("gate", gates.iter().map(|gate| &gate.name))?;
    distinct_names("compare", comparisons.iter().map(|each| &each.name))?;
    for (index, gate) in gates.iter().enumerate() {
        gate.validate(&format!("gate/{index}"))?;
    }
    for (kind, probe) in probes {
        probe.validate(&format!("probe/{kind}"))?;
    }
    for (index, comparison) in comparisons.iter().enumerate() {
        comparison.validate(&format!("compare/{index}"), gates)?;
    }
    Ok(())
}

fn distinct_names<'a>(place: &str, names: impl Iterator<Item = &'a String>) -> Result<(), Invalid> {
    let mut seen = BTreeSet::new();
    for (index, name) in names.enumerate() {
        let place = format!("{place}/{index}/name");
        let fits = (1..=64).contains(&name.len()) && !name.contains(char::is_control);
        require(
            fits,
            &place,
            format!("{name:?} cannot be a name"),
            "use 1 to 64 printable characters",
        )?;
        require(
            seen.insert(name),
            &place,
            format!("{name:?} is used twice"),
            "give each its own name",
        )?;
    }
    Ok(())
}

fn needs(place: &str, needs: &[String]) -> Result<(), Invalid> {
    needs.iter().try_for_each(|need| {
        let allowed =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
        require(
            (1..=32).contains(&need.len()) && need.bytes().all(allowed),
            &format!("{place}/needs"),
            format!("{need:?} cannot be a need"),
            "use a short lower-case word such as \"gpu\"",
        )
    })
}

fn pattern(place: &str, text: &str, groups: &[usize], fix: &'static str) -> Result<(), Invalid> {
    match Regex::new(text) {
        Err(error) => require(false, place, error, "correct the regular expression"),
        Ok(regex) => {
            let found = regex.captures_len() - 1;
            let fits = groups.is_empty() || groups.contains(&found);
            require(fits, place, format!("the pattern has {found} groups"), fix)
        }
    }
}

const COUNT_GROUPS: &str =
    "capture passed and total, or passed alone; write other groups as (?:...)";

impl Gate {
    fn validate(&self, place: &str) -> Result<(), Invalid> {
        let at = |key: &str| format!("{place}/{key}");
        needs(place, &self.needs)?;
        match &self.workflow {
            Some(file) => self.validate_workflow(place, file)?,
            None => require(
                !self.step.is_empty(),
                place,
                "a gate with no steps proves nothing",
                "add a [[gate.step]], or name a `workflow`",
            )?,
        }
        for (key, path) in [
            ("compile_commands", &self.compile_commands),
            ("only_with", &self.only_with),
        ] {
            require(
                path.as_deref().is_none_or(is_repository_path)
                    && (path.is_none() || self.workflow.is_none()),
                &at(key),
                "this is no path inside a checkout that pinset makes",
                "write one like \"build/compile_commands.json\", in a gate that has steps",
            )?;
        }
        require(
            self.units.is_empty() || self.compiles(),
            &at("units"),
            "only a compile gate has units",
            "add `compile_commands`, or remove `units`",
        )?;
        for (key, limit) in [("memory_mib", self.memory_mib), ("disk_mib", self.disk_mib)] {
            let fix = "raise it or leave it out";
            require(limit != Some(0), &at(key), "the limit is 0", fix)?;
        }
        require(
            !self.pass_lasts.is_zero() && self.pass_lasts <= Self::LONGEST_PASS,
            &at("pass_lasts"),
            "a pass cannot last that long, or that briefly",
            "give a time from \"1s\" to \"7d\"",
        )?;
        for path in self.fork_files.iter().flatten() {
            require(
                path == "." || is_repository_path(path.strip_suffix('/').unwrap_or(path)),
                &at("fork_files"),
                format!("{path:?} is not a path inside the repository"),
                "write it from the root, like \"ci/probes\", or \".\" for everything",
            )?;
        }
        if let Some(words) = &self.matrix {
            require(
                !words.is_empty() && words.iter().all(|word| names_only_folders(word)),
                &at("matrix"),
                "this is not a command",
                "write it like [\"python3\", \"{scripts}/feature_matrix.py\"]",
            )?;
        }
        let inside = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        require(
            Path::new(&self.bin).components().all(inside),
            &at("bin"),
            format!("{:?} is outside the checkout", self.bin),
            "give a relative path without ..",
        )?;
        for mount in &self.mounts {
            let plain = mount.starts_with('/') && !mount.split('/').any(|part| part == "..");
            require(
                plain,
                &at("mounts"),
                format!("{mount:?} cannot be mounted"),
                "give an absolute path without ..",
            )?;
        }
        for (name, value) in &self.env {
            let plain = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
            require(
                plain,
                &at("env"),
                format!("{name:?} cannot be set"),
                "use a name without = and no NUL",
            )?;
        }
        distinct_names(&at("step"), self.step.iter().map(|step| &step.name))?;
        for (index, step) in self.step.iter().enumerate() {
            script(&at(&format!("step/{index}/run")), &step.run)?;
            if let Some(count) = &step.count {
                pattern(
                    &at(&format!("step/{index}/count")),
                    count,
                    &[1, 2],
                    COUNT_GROUPS,
                )?;
            }
        }
        Ok(())
    }

    fn validate_workflow(&self, place: &str, file: &str) -> Result<(), Invalid> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        require(
            file.chars().all(allowed) && (file.ends_with(".yml") || file.ends_with(".yaml")),
            &format!("{place}/workflow"),
            format!("{file:?} is not the name of a workflow's file"),
            "give the name without its folder, like \"pinset-verify.yml\"",
        )?;
        let for_the_sandbox = [
            ("step", !self.step.is_empty()),
            ("needs", !self.needs.is_empty()),
            ("lacks", !self.lacks.is_empty()),
            ("mounts", !self.mounts.is_empty()),
            ("env", !self.env.is_empty()),
            ("matrix", self.matrix.is_some()),
            ("memory_mib", self.memory_mib.is_some()),
            ("disk_mib", self.disk_mib.is_some()),
        ];
        for_the_sandbox.iter().try_for_each(|(key, is_set)| {
            require(
                !is_set,
                &format!("{place}/{key}"),
                format!("`{key}` has no effect in a gate that is a workflow"),
                "move it into the workflow, or into another gate",
            )
        })
    }
}

fn names_only_folders(word: &str) -> bool {
    !word.contains('\0') && fill(word, |key| FOLDER_KEYS.contains(&key).then(String::new)).is_ok()
}

fn script(place: &str, run: &str) -> Result<(), Invalid> {
    let runs = !run.trim().is_empty() && !run.contains('\0');
    require(
        runs,
        place,
        "there is no command to run",
        "write a shell command",
    )
}

impl ProbeKind {
    fn validate(&self, place: &str) -> Result<(), Invalid> {
        needs(place, &self.needs)?;
        require(
            self.command
                .first()
                .is_some_and(|path| names_only_folders(path)),
            &format!("{place}/command"),
            "the command must begin with a program that the manifest does not choose",
            "begin with a name such as \"{bin}/test-archs\"",
        )?;
        let check = |key: &str, text: &str, groups: &[usize]| {
            let sample = fill(text, |_| Some("x".into())).unwrap_or_default();
            pattern(&format!("{place}/{key}"), &sample, groups, COUNT_GROUPS)
        };
        match (&self.count, &self.rows, &self.ok, self.matrix) {
            (Some(count), None, None, false) => check("count", count, &[1, 2]),
            (None, Some(rows), Some(ok), false) => {
                check("rows", rows, &[]).and(check("ok", ok, &[]))
            }
            (None, None, None, true) => Ok(()),
            _ => require(
                false,
                place,
                "a probe needs one kind of evidence",
                "give count, or both rows and ok, or matrix = true",
            ),
        }
    }
}

impl Comparison {
    fn validate(&self, place: &str, gates: &[Gate]) -> Result<(), Invalid> {
        let at = |key: &str| format!("{place}/{key}");
        let gate = gates.iter().find(|gate| gate.name == self.gate);
        require(
            gate.is_some(),
            &at("gate"),
            format!("there is no gate {:?}", self.gate),
            "name a [[gate]]",
        )?;
        require(
            gate.is_none_or(|gate| gate.workflow.is_none()),
            &at("gate"),
            "a workflow cannot build a comparison's arms",
            "name a gate that has steps",
        )?;
        for name in self.steps.iter().flatten() {
            let known = gate.is_some_and(|gate| gate.step.iter().any(|step| step.name == *name));
            require(
                known,
                &at("steps"),
                format!("the gate has no step {name:?}"),
                "name one of its steps",
            )?;
        }
        script(&at("run"), &self.run)?;
        let once = |arm: &Arm| self.arms.iter().filter(|other| *other == arm).count() == 1;
        require(
            self.arms.len() >= 2 && self.arms.iter().all(once),
            &at("arms"),
            "a comparison needs two or more different arms",
            "choose from target, pr, tip and bare",
        )?;
        distinct_names(&at("number"), self.number.iter().map(|number| &number.name))?;
        for (index, number) in self.number.iter().enumerate() {
            let place = at(&format!("number/{index}"));
            pattern(
                &format!("{place}/pattern"),
                &number.pattern,
                &[1],
                "capture the number alone",
            )?;
            let usable = |tolerance: f64| tolerance.is_finite() && tolerance >= 0.0;
            require(
                usable(number.tolerance) && usable(number.relative_tolerance),
                &place,
                "a tolerance is negative or not finite",
                "give 0 or more",
            )?;
        }
        Ok(())
    }
}
