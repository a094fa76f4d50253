//! The simulations and audits of a git-aggregator file's lists. They are one call because lists on
//! one repository ask git the same questions.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::engine::audit::{
    self, Audit, CommandOutcome, CommandResult, Facts, ListRecipe, PinChange,
};
use crate::engine::draft::{Drafting, MergeSource};
use crate::engine::{
    CauseKind, Engine, EngineCall, ListProposal, Merge, Notice, NoticeKind, PinOutcome, Request,
    Simulation,
};
use crate::error::{Error, Result};
use crate::model::PrNumber;

#[derive(Serialize, Deserialize)]
pub struct ListEvaluation(pub Vec<ListQuery>);

#[derive(Serialize, Deserialize)]
pub struct ListQuery {
    pub request: Option<Request>,
    pub facts: Facts,
    /// The list's, and its baseline's.
    pub recipes: [ListRecipe; 2],
}

type ListAnswer = (Simulation, Audit, Vec<PinChange>);

impl EngineCall for ListEvaluation {
    type Reply = Vec<ListAnswer>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let started = Instant::now();
        let answer = |query: ListQuery| query.remembered(engine, started);
        self.0.into_iter().map(answer).collect()
    }
}

impl ListQuery {
    /// Most lists are as they were on the last run, so whole answers are kept.
    fn remembered(mut self, engine: &Engine, started: Instant) -> Result<ListAnswer> {
        let question = serde_json::to_vec(&(&engine.rules, &self)).map_err(Error::bug)?;
        let key = engine.memo.key("list", &question)?;
        let known = key.and_then(|key| engine.memo.load_bytes(&key));
        if let Some(answer) = known.and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(answer);
        }
        // One budget serves the whole file.
        let budget = self
            .request
            .as_mut()
            .and_then(|request| request.blame_budget.as_mut());
        let whole_budget = budget
            .map(|budget| std::mem::replace(budget, budget.saturating_sub(started.elapsed())));
        let answer = self.work_out(engine)?;
        let was_hurried = whole_budget.is_some_and(|budget| started.elapsed() >= budget);
        if let Some(key) = key.filter(|_| !was_hurried) {
            let json = serde_json::to_vec(&answer).map_err(Error::bug)?;
            engine.memo.save_bytes(&key, &json);
        }
        Ok(answer)
    }

    fn work_out(&self, engine: &Engine) -> Result<ListAnswer> {
        let simulation = self
            .request
            .as_ref()
            .map(|request| engine.simulate(request));
        let mut simulation = simulation.transpose()?.unwrap_or_default();
        let baseline = simulation.baseline.iter_mut().flatten();
        for tag in simulation.tags.iter_mut().chain(baseline) {
            tag.pins.iter_mut().for_each(as_git_aggregator_has_it);
            tag.conclude();
        }
        let [mut own, mut before] = self.recipes.each_ref().map(|recipe| (recipe, Vec::new()));
        // A remembered outcome names a tree that only an earlier run had, so it is merged again.
        if let Some((request, tag)) = self.request.as_ref().zip(simulation.tags.first()) {
            let sides = [Some(&request.entries), request.baseline.as_ref()]
                .into_iter()
                .zip(&self.recipes);
            for entries in
                sides.filter_map(|(entries, recipe)| entries.filter(|_| !recipe.patches.is_empty()))
            {
                engine.mix_entries(tag.commit, entries)?;
            }
        }
        if let Some(tag) = simulation.tags.first_mut() {
            (simulation.commands, own.1) = audit::apply_patches(engine, own.0, tag)?;
        }
        if let Some(tag) = simulation.baseline.iter_mut().flatten().next() {
            (_, before.1) = audit::apply_patches(engine, before.0, tag)?;
        }
        simulation
            .commands
            .extend(own.0.unrun.iter().map(|command| CommandOutcome {
                command: command.text.clone(),
                line: command.line,
                patch: None,
                result: CommandResult::NotRun,
            }));
        simulation.commands.sort_by_key(|command| command.line);
        simulation.proposals = self.proposals(engine, &simulation)?;
        Ok((
            simulation,
            audit::of_list(engine, &self.facts, [own, before])?,
            audit::changes(engine, &self.facts)?,
        ))
    }

    /// For the entries that conflict with the base, where every hunk has a proposal.
    fn proposals(&self, engine: &Engine, simulation: &Simulation) -> Result<Vec<ListProposal>> {
        let is_rotten = |outcome: &&PinOutcome| {
            !outcome.conflicts.is_empty()
                && outcome
                    .cause
                    .as_ref()
                    .is_some_and(|cause| cause.kind == CauseKind::Base)
        };
        let mut proposals = Vec::new();
        for outcome in simulation
            .tags
            .iter()
            .flat_map(|tag| &tag.pins)
            .filter(is_rotten)
        {
            let Some(pin) = self
                .facts
                .set
                .pins
                .pins
                .iter()
                .find(|pin| pin.commit == outcome.sha)
            else {
                continue;
            };
            let review = Drafting::new(pin, &MergeSource::Tag(self.facts.aged.clone()))
                .perform(engine)?
                .review;
            let files = review.files.iter().filter(|_| review.is_resolved());
            proposals.extend(files.map(|file| ListProposal {
                pin: outcome.pin.clone(),
                path: file.path.clone(),
                diff: file.diff.clone(),
            }));
        }
        Ok(proposals)
    }
}

/// git-aggregator has no contract and no resolver, so what they would say is a notice.
fn as_git_aggregator_has_it(pin: &mut PinOutcome) {
    pin.notices.clear();
    pin.contract.intact = None;
    for problem in pin.contract.problems.drain(..) {
        pin.notices.push(Notice {
            kind: NoticeKind::LostWork,
            path: Some(problem.path),
            message: format!("it merges, but {}", problem.message),
        });
    }
    for file in pin.conflicts.iter().filter(|_| pin.merge == Merge::Refused) {
        if !file.hunks.is_empty() && file.hunks.iter().all(|hunk| hunk.decision.resolves()) {
            pin.notices.push(Notice {
                kind: NoticeKind::OnlyAdditions,
                path: Some(file.path.clone()),
                message: "both sides only added lines, so keeping both may settle it".into(),
            });
        }
    }
    for commit in pin.cause.iter_mut().flat_map(|cause| &mut cause.commits) {
        commit.pr = commit.pr.or_else(|| merged_pull(&commit.subject));
    }
}

/// The number in the subject of a merge by GitHub or by the OCA's bot.
fn merged_pull(subject: &str) -> Option<PrNumber> {
    let rest = subject
        .strip_prefix("Merge pull request #")
        .or(subject.strip_prefix("Merge PR #"));
    rest?.split(' ').next()?.parse().ok()
}
