//! Finds the other pin to which a pin loses its work.

use super::search::found_in;
use crate::engine::{ContractProblem, Engine, Mix};
use crate::error::Result;
use crate::model::{CommitId, Pin};

impl Engine {
    /// `merged` are the pins that are in `mix`, in order.
    pub(in crate::engine) fn blame_loss(
        &self,
        pin: &Pin,
        problem: &mut ContractProblem,
        base: CommitId,
        mix: &Mix,
        merged: &[&Pin],
    ) -> Result<()> {
        for other in merged {
            if self.is_stacked_on(other.commit, pin.commit, base)?
                && self.lacks(other.commit, problem)?
            {
                let name = other.name();
                problem.message += &format!(", rewritten by {name}, which is stacked on it");
                problem.rewritten_by = Some(name);
                return Ok(());
            }
        }
        if let Some(other) = self.overwriter(pin, problem, base, mix, merged)? {
            problem.message += &format!(", overwritten by {}", other.name());
            problem.overwritten_by = Some(other.name());
        }
        Ok(())
    }

    fn overwriter<'a>(
        &self,
        pin: &Pin,
        problem: &ContractProblem,
        base: CommitId,
        mix: &Mix,
        merged: &[&'a Pin],
    ) -> Result<Option<&'a Pin>> {
        let steps = mix.steps.iter().filter(|step| step.merge.in_mix());
        let from_own = merged.iter().zip(steps);
        for (&other, step) in from_own.skip_while(|(other, _)| **other != pin) {
            if self.lacks(step.commit, problem)? {
                if other != pin {
                    return Ok(Some(other));
                }
                break;
            }
        }
        // Its own merge lacks them already, so an earlier pin or upstream is the cause.
        let mut earlier = Vec::new();
        for &other in merged.iter().take_while(|other| **other != pin) {
            let changes = &self.contract(other.commit, base)?.changes;
            if changes
                .iter()
                .any(|change| change.path.to_string() == problem.path)
            {
                earlier.push(other);
            }
        }
        while let Some(other) = earlier.pop() {
            let commits = earlier.iter().chain([&pin]).map(|pin| pin.commit);
            if !self.lacks(self.mix(base, &Vec::from_iter(commits))?.commit, problem)? {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    /// Whether `commit` lacks some of what `problem` misses.
    fn lacks(&self, commit: CommitId, problem: &ContractProblem) -> Result<bool> {
        let tree = self.objects.tree_of(commit)?;
        let Some(file) = self.objects.file(tree, &problem.path.as_str().into())? else {
            return Ok(true);
        };
        let content = self.objects.content(file)?;
        let missing: Vec<_> = problem.missing.iter().map(String::as_str).collect();
        Ok(found_in(&content, &missing)?.contains(&false))
    }
}
