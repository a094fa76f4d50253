//! `pinset repin`

use crate::builds::Machine;
use crate::cli::set_args::SetArgs;
use crate::cli::working_set::WorkingSet;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::{Options, Snapshot, Source};
use crate::decide::{RepinPlan, RollingPull};
use crate::error::{Error, Result};
use crate::mend::{self, EarlierPull, PreparedRepin, RepinRequest};
use crate::report::{Part, unmirrored_text};

#[derive(clap::Args)]
#[command(
    mut_arg("pr", |flag| flag.hide(true)),
    mut_arg("commit", |flag| flag.hide(true)),
    mut_arg("target", |flag| flag.hide(true)),
    mut_arg("with", |flag| flag.hide(true)),
    mut_arg("against", |flag| flag.hide(true)),
    after_help = "Exit status: 0 no pin is left for a person, 1 some are, 2 pinset could not tell."
)]
pub struct Args {
    /// Pins to bring up to the aged tag even if they merge cleanly, like '#70' or OWNER#N
    #[arg(value_name = "PIN")]
    also: Vec<String>,

    /// Push the merges. Then edit the clone's set or, with --repo alone, open the pull request
    #[arg(long)]
    push: bool,

    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: Args) -> Result<Exit> {
    args.check_flags()?;
    let work = async |source: Source, snapshot| {
        let source = source.compiling_on(&args.machine, false);
        args.repin(&source, &snapshot).await
    };
    let (parts, exit) = block_on(args.set_args.collect_and(Options::default(), work))?;
    let lines: askama::Result<Vec<_>> = parts
        .iter()
        .map(|part| part.terminal(terminal::columns()))
        .collect();
    terminal::print(&lines.map_err(Error::bug)?.join("\n"))?;
    Ok(exit)
}

impl Args {
    fn check_flags(&self) -> Result<()> {
        let set_args = &self.set_args;
        let without_clone = set_args.repo.is_some() && set_args.dir.is_none();
        let unfit = [
            (set_args.pr.is_some(), "--pr"),
            (set_args.commit.is_some(), "--commit"),
            (!set_args.with.is_empty(), "--with"),
            (set_args.against.is_some(), "--against"),
            (set_args.offline && self.push, "--offline and --push"),
            (
                without_clone && set_args.set.is_some(),
                "--set and no clone",
            ),
        ];
        match unfit.iter().find(|(given, _)| *given) {
            Some((_, flag)) => Err(Error::input(
                format!("a repin cannot be made with {flag}"),
                "run it online, on a clone's set or with --repo on the default branch's",
            )),
            None => Ok(()),
        }
    }

    async fn repin(&self, source: &Source, snapshot: &Snapshot) -> Result<(Vec<Part>, Exit)> {
        let also = self
            .also
            .iter()
            .map(|text| Ok(snapshot.find(text)?.pin.name()));
        let request = RepinRequest {
            also: also.collect::<Result<_>>()?,
            may_merge: true,
            is_rolling: source.clone.is_none(),
        };
        if self.push {
            snapshot.fork()?;
        }
        let prepared = PreparedRepin::new(source, snapshot, request).await?;
        if !self.push {
            let plan = prepared.plan();
            let mut parts = plan.parts_with_compiling();
            if !plan.changes().is_empty() {
                parts.push(Part::line(if source.is_online() {
                    "Nothing was pushed or edited. To do that, add `--push`."
                } else {
                    "Offline, nothing is known of the branches. To push, leave out `--offline` and add `--push`."
                }));
            }
            return Ok((parts, Exit::passed_if(!plan.needs_a_person())));
        }

        // Opened first, so that nothing is pushed for a set that cannot be edited.
        let open = |clone| self.set_args.working_set(clone, snapshot);
        let local = source.clone.as_ref().map(open).transpose()?;
        let plan = prepared.push().await?;
        let (mut parts, mut ok) = (plan.parts_with_compiling(), !plan.needs_a_person());
        match local {
            Some(set) => parts.extend(edit(set, &plan, &snapshot.meta.set_path)?),
            None => {
                let pull = mend::propose(source, &prepared, &plan, EarlierPull::default()).await?;
                ok &= !matches!(pull, RollingPull::Blocked(_));
                parts.extend(pull.part());
                if let RollingPull::Open { url, .. } = pull {
                    parts.push(Part::line(url));
                }
            }
        }
        if snapshot.config.mirror.enabled {
            let unmirrored = mend::archive(source, &prepared.snapshot).await?.failed;
            ok &= unmirrored.is_empty();
            parts.extend(
                unmirrored
                    .iter()
                    .map(|pin| Part::Line(unmirrored_text(&pin.pin, &pin.reason))),
            );
        }
        Ok((parts, Exit::passed_if(ok)))
    }
}

fn edit(mut set: WorkingSet, plan: &RepinPlan, path: &str) -> Result<Option<Part>> {
    let edits = plan.edits();
    edits.iter().try_for_each(|edit| set.files.apply(edit))?;
    set.save()?;
    let edited = format!("Edited `{path}`. Commit it and open a pull request.");
    Ok((!edits.is_empty()).then(|| Part::line(edited)))
}
