//! What `pinset fix` says as it goes.

use std::path::Path;
use std::process::ExitStatus;

use crate::decide::{Compiled, Obstacle, Step};
use crate::engine::BlamedCommit;
use crate::engine::draft::MergeSource;
use crate::model::{CommitId, PinName, TagName};
use crate::report::{Block, Part, Report, Text};

pub enum FixMessage<'a> {
    NoFixInProgress,
    Plan(&'a Report),
    PlanChanged(&'a Report),
    Edited(&'a Report, &'a Step),
    AheadOfItsTag(&'a Report, &'a Step),
    /// The pin file now names a mend that was pushed earlier, to the pin's branch or to a carry.
    TookPending(&'a PinName, CommitId, Option<PinName>),
    DoesNotCompile(&'a PinName, &'a TagName),
    /// With the work tree.
    Opened(&'a PinName, &'a MergeSource, &'a Path),
    Blamed(&'a [BlamedCommit]),
    ToolRuns {
        round: usize,
        most: usize,
    },
    ToolFailed(ExitStatus),
    ToolStopped,
    ReviewIsCut,
    WillDrop,
    WillBeCarried(&'a Obstacle),
    WillNotBePushed(&'a Obstacle, &'a TagName),
    Faults {
        faults: &'a [Text],
        is_unfinished: bool,
    },
    WhatNext {
        passes: bool,
        is_offline: bool,
    },
    NotCommitted,
    UnshownLosses,
    Dropped(&'a PinName, &'a MergeSource),
    Committed(&'a PinName, &'a MergeSource, CommitId),
    NothingToPush,
    NotPushed {
        pin: &'a PinName,
        branch: &'a str,
        obstacle: &'a Obstacle,
        tag: &'a TagName,
        will_be_carried: bool,
    },
    BranchHasOtherCommits(&'a str),
    /// With the pull request's address, unless the default branch has the set already.
    Proposed(Option<&'a str>),
    Rescued(&'a str),
    WorkTreeKept(&'a Path),
    IgnoredFilesMoved(&'a Path),
    EditedMeanwhile(&'a Path),
    StillPinned(&'a PinName, CommitId),
    MergeUndone(&'a PinName, &'a MergeSource, CommitId),
    Undone {
        wholly: bool,
    },
    NothingToMerge,
    Outcome(&'a TagName, &'a Compiled),
    StepsLeft(&'a Report),
    UnpushedBranches(Vec<String>),
    PinFileEdited(&'a str),
}

impl FixMessage<'_> {
    pub fn parts(&self) -> Vec<Part> {
        let line = |words: &str| vec![Part::line(words)];
        let text = |text| vec![Part::Line(text)];
        let path = |path: &Path| Text::code(path.display());
        match *self {
            Self::NoFixInProgress => line(
                "No fix is in progress. To undo one that has ended, restore the pin file with git, \
                 and delete the branches under `pinset/fix/`.",
            ),
            Self::Plan(report) => steps("The plan:", report, report.plan.now().collect()),
            Self::PlanChanged(report) => {
                let heading = "The plan has changed, and now edits the pin file:";
                let next = line(
                    "`pinset fix --continue` goes on with it, and `pinset fix --abort` undoes the fix.",
                );
                [steps(heading, report, report.plan.now().collect()), next].concat()
            }
            Self::Edited(report, step) => steps("Edited the pin file:", report, vec![step]),
            Self::AheadOfItsTag(report, step) => steps("Ahead of its tag:", report, vec![step]),
            Self::TookPending(pin, _, Some(ref carry)) => {
                line(&format!("Put {carry} in place of {pin}, which it carries."))
            }
            Self::TookPending(pin, commit, None) => line(&format!(
                "Repinned {pin} to `{commit:.7}`, a merge that waited on its branch."
            )),
            Self::DoesNotCompile(pin, tag) => line(&format!(
                "The set merges on {tag}, but {pin} does not compile there."
            )),
            Self::Opened(pin, source, work_tree) => {
                let heading = if source.is_recut() {
                    format!("Cutting {pin} again on {source}, in ")
                } else {
                    format!("Merging {source} into {pin}, in ")
                };
                text(Text::new(heading).and(path(work_tree)))
            }
            Self::Blamed([]) | Self::Faults { faults: [], .. } => Vec::new(),
            Self::Blamed(commits) => {
                let lines = commits
                    .iter()
                    .map(|commit| format!("{:.7} {}\n", commit.sha, commit.subject));
                let commits = Block::new("text", lines.collect::<String>());
                vec![Part::line("Upstream broke it with:"), Part::Block(commits)]
            }
            Self::ToolRuns { round, most } => line(&format!(
                "Running the tool, round {round} of at most {most}."
            )),
            Self::ToolFailed(status) => line(&format!("The tool failed ({status}).")),
            Self::ToolStopped => line("The tool was stopped at `--tool-timeout`."),
            Self::ReviewIsCut => line("`pinset fix --all` shows the rest, and each conflict."),
            Self::WillDrop => line("`--continue` will drop the pin."),
            Self::WillBeCarried(obstacle) => line(&format!(
                "It will be carried in a new pull request of the fork, which takes the pin's place, as {}.",
                obstacle.reason_to_carry()
            )),
            Self::WillNotBePushed(obstacle, tag) => text(
                Text::new("pinset will not push this: ")
                    .and(obstacle.text(tag))
                    .then(". It would go to a local branch only, and the pin file would stay as it is."),
            ),
            Self::Faults {
                faults,
                is_unfinished,
            } => {
                let heading = if is_unfinished {
                    "Left to do:"
                } else {
                    "Failed checks (`--no-verify` overrides them):"
                };
                vec![Part::line(heading), Part::List(faults.into())]
            }
            Self::WhatNext { passes, is_offline } => {
                let push = if is_offline { "" } else { " --push" };
                line(&if passes {
                    format!("Review this, then run `pinset fix --continue{push}`.")
                } else {
                    format!(
                        "Edit the files there. `pinset fix` then shows the result, and \
                         `pinset fix --continue{push}` commits it."
                    )
                })
            }
            Self::NotCommitted => line("Nothing was committed or changed."),
            Self::UnshownLosses => line(
                "Nothing was committed, as this loses work that was not shown before. If that is \
                 meant, run the command again.",
            ),
            Self::Dropped(pin, source) => {
                line(&format!("Dropped {pin}, as {source} has all of it."))
            }
            Self::Committed(pin, source, commit) => line(&if source.is_recut() {
                format!("Committed the recut of {pin} on {source} as `{commit:.7}`.")
            } else {
                format!("Committed the merge of {source} into {pin} as `{commit:.7}`.")
            }),
            Self::NothingToPush => line("No mended pin is left to push."),
            Self::NotPushed {
                pin,
                branch,
                obstacle,
                tag,
                will_be_carried,
            } => {
                let (why, then) = if will_be_carried {
                    let why = Text::new(obstacle.reason_to_carry());
                    (why, "carries it in a new pull request of the fork")
                } else {
                    (obstacle.text(tag), "tries again")
                };
                text(Text::new(format!("{pin} is not pushed: ")).and(why).then(format!(
                    ". Its commit is on the branch `{branch}`, and not in the pin file. `pinset fix --push` {then}."
                )))
            }
            Self::BranchHasOtherCommits(branch) => line(&format!(
                "The branch `{branch}` has other commits, which were not pushed."
            )),
            Self::Proposed(Some(url)) => line(&format!(
                "The set is proposed in {url}. The clone keeps its edit of the pin file until you restore that."
            )),
            Self::Proposed(None) => {
                line("The default branch has this set, so there is nothing to propose.")
            }
            Self::Rescued(branch) => line(&format!(
                "Work that would have been lost is on the branch `{branch}`."
            )),
            Self::WorkTreeKept(work_tree) => text(path(work_tree).then(
                " holds a submodule or another repository, so it is kept. `git worktree remove --force` removes it.",
            )),
            Self::IgnoredFilesMoved(folder) => text(
                Text::new("The work tree's ignored files are now in ")
                    .and(path(folder))
                    .then("."),
            ),
            Self::EditedMeanwhile(file) => {
                text(path(file).then(" was edited meanwhile, and is left as it is."))
            }
            Self::StillPinned(pin, commit) => line(&format!(
                "It still pins {pin} at `{commit:.7}`, so that mend is kept. `pinset fix --push` pushes it."
            )),
            Self::MergeUndone(pin, source, commit) => line(&format!(
                "The merge of {source} into {pin} was the commit `{commit}`. If it was pushed, it stays there."
            )),
            Self::Undone { wholly: true } => line("The fix is undone."),
            Self::Undone { wholly: false } => line("The rest of the fix is undone."),
            Self::NothingToMerge => line("There is nothing to merge."),
            Self::Outcome(tag, compiled) => outcome(tag, compiled),
            Self::StepsLeft(report) => vec![
                Part::line("What is left of the plan:"),
                report.steps_list(&report.plan.steps),
            ],
            Self::UnpushedBranches(ref branches) => text(
                Text::new("Not pushed yet: ")
                    .and(Text::list(branches.iter().map(Text::code), 10))
                    .then(". `pinset fix --push` pushes them, or says first which it must carry in a new pull request."),
            ),
            Self::PinFileEdited(file) => text(Text::new("Edited ").and(Text::code(file)).then(
                ". Commit it and open a pull request, or have `pinset fix --pull-request` do that.",
            )),
        }
    }
}

fn steps(heading: &str, report: &Report, steps: Vec<&Step>) -> Vec<Part> {
    let mut parts = vec![Part::line(heading), report.steps_list(steps.clone())];
    parts.extend(report.lines_given_up(steps));
    parts
}

fn outcome(tag: &TagName, compiled: &Compiled) -> Vec<Part> {
    let outcome = match compiled.units {
        _ if !compiled.passes() => "merges, but does not compile",
        Some(_) => "passes",
        None => "merges",
    };
    let mut parts = vec![Part::line(format!("The set {outcome} on {tag}."))];
    parts.extend(compiled.parts());
    let blamed = compiled.errors.iter().find_map(|error| error.pin.as_ref());
    parts.extend(blamed.map(|pin| {
        Part::line(format!(
            "Mend {pin} on its branch, and run `pinset bump '{pin}'`."
        ))
    }));
    parts
}

/// What keeps the open merge from being committed, besides its review and its simulation.
pub enum FixFault<'a> {
    NewFile(&'a str),
    /// With the file that has the gate's output.
    GateFailed(Option<&'a str>),
    GateDeferred,
}

impl FixFault<'_> {
    pub fn text(&self) -> Text {
        match self {
            Self::NewFile(path) => {
                Text::code(path).then(": a new file; `git add` it, or delete it")
            }
            Self::GateFailed(None) => Text::new("a gate failed"),
            Self::GateFailed(Some(log)) => {
                Text::new("a gate failed; the output is in ").and(Text::code(log))
            }
            Self::GateDeferred => {
                Text::new("a gate is deferred, as this machine lacks what it needs")
            }
        }
    }
}
