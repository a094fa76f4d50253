//! `pinset repin`

use crate::cli::set_args::SetArgs;
use crate::cli::working_set::WorkingSet;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::{self, Options, Snapshot, Source};
use crate::engine::repin::Plan;
use crate::error::{Error, Result};
use crate::report::Part;
use crate::upkeep::{self, Proposal, RepinRequest};

#[derive(clap::Args)]
#[command(
    mut_arg("pr", |flag| flag.hide(true)),
    mut_arg("commit", |flag| flag.hide(true)),
    mut_arg("target", |flag| flag.hide(true)),
    mut_arg("with", |flag| flag.hide(true)),
    mut_arg("against", |flag| flag.hide(true)),
    mut_arg("offline", |flag| flag.hide(true)),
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
}

pub fn run(args: Args) -> Result<Exit> {
    args.check_flags()?;
    let work = async |source, snapshot| args.repin(&source, &snapshot).await;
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
            (set_args.offline, "--offline"),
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
        let also = (self.also.iter()).map(|text| Ok(snapshot.find(text)?.pin.name()));
        let request = RepinRequest {
            also: also.collect::<Result<_>>()?,
            steps: &collect::evaluate(source, snapshot).await?.plan,
            accepted: Vec::new(),
            may_merge: true,
        };
        let prepared = upkeep::prepare(source, snapshot, request).await?;
        if !self.push {
            let mut parts = prepared.plan.parts();
            if prepared.plan.changes_anything() {
                parts.push(Part::line(
                    "Nothing was pushed or edited. To do that, add `--push`.",
                ));
            }
            return Ok((parts, Exit::passed_if(!prepared.plan.leaves_anything())));
        }

        // Opened first, so that nothing is pushed for a set that cannot be edited.
        let open = |clone| self.set_args.working_set(clone, snapshot);
        let local = source.clone.as_ref().map(open).transpose()?;
        let plan = prepared.push().await?;
        let (mut parts, mut ok) = (plan.parts(), !plan.leaves_anything());
        match local {
            Some(set) => parts.extend(edit(set, &plan, &snapshot.meta.set_path)?),
            None => {
                let proposal = upkeep::propose(source, snapshot, &plan, false).await?;
                ok &= !matches!(proposal, Proposal::Blocked(_));
                parts.extend(proposal.part());
                if let Proposal::Open { url, .. } = proposal {
                    parts.push(Part::line(url));
                }
            }
        }
        if snapshot.config.mirror.enabled {
            let unmirrored = upkeep::archive(source, snapshot).await?.failed;
            ok &= unmirrored.is_empty();
            parts.extend(unmirrored.iter().map(|pin| Part::Line(pin.text())));
        }
        Ok((parts, Exit::passed_if(ok)))
    }
}

fn edit(mut set: WorkingSet, plan: &Plan, path: &str) -> Result<Option<Part>> {
    plan.apply(&mut set.files)?;
    set.save()?;
    let edited = format!("Edited `{path}`. Commit it and open a pull request.");
    Ok(plan.changes_anything().then(|| Part::line(edited)))
}
