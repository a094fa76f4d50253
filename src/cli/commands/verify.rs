//! `pinset verify`

use std::io::Write;

use crate::builds::{BuildPlan, Builder, Machine, Reuse, Status};
use crate::cli::format::Format;
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::{Options, Snapshot, Source, TagWord};
use crate::config::CONFIG_PATH;
use crate::error::{Error, IoContext, Result};
use crate::report::Builds;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shared: BuildArgs,

    /// Run only this gate; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    gate: Vec<String>,

    /// Probe only this feature; repeatable
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    only: Vec<String>,

    /// Also run new features' probes on the bare tag, where they should fail
    #[arg(long)]
    bare: bool,
}

/// What `verify` and `compare` have in common.
#[derive(clap::Args)]
pub(super) struct BuildArgs {
    #[command(flatten)]
    pub set_args: SetArgs,

    #[command(flatten)]
    machine: Machine,

    /// Build again, even if the result is remembered
    #[arg(long)]
    fresh: bool,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let options = options(vec![TagWord::Aged, TagWord::Newest]);
    let work = async |source, snapshot| args.verify(&source, &snapshot).await;
    let (builds, log) = block_on(args.shared.set_args.collect_and(options, work))?;
    args.shared.print(&builds, log)?;
    let verification = builds.verify.unwrap_or_default();
    let cause = match &verification.unavailable[..] {
        [why, ..] if verification.gates.is_empty() => format!("no gate can run here: {why}"),
        _ => "a gate is deferred, so the set is not verified".into(),
    };
    match verification.status() {
        Status::Passed => Ok(Exit::Passed),
        Status::Failed => Ok(Exit::Failed),
        Status::Deferred => Err(Error::input(
            cause,
            "run it where its needs are met (--have, --allow-mount, --toolchain), or choose others with --gate",
        )),
    }
}

impl Args {
    /// As `pinset verify --gate …` with another command's flags.
    pub(super) fn of_gates(gates: &[String], set_args: &SetArgs, machine: &Machine) -> Self {
        Self {
            shared: BuildArgs {
                set_args: set_args.clone(),
                machine: machine.clone(),
                fresh: false,
                format: Format::default(),
            },
            gate: gates.into(),
            only: Vec::new(),
            bare: false,
        }
    }

    pub(super) async fn verify(
        &self,
        source: &Source,
        snapshot: &Snapshot,
    ) -> Result<(Builds, Option<String>)> {
        let all = &snapshot.config.gate;
        if all.is_empty() {
            return Err(Error::input(
                "no gate is configured",
                format!("add a [[gate]] to {CONFIG_PATH}"),
            ));
        }
        let mut gates = BuildPlan::choose("gate", all, |gate| &gate.name, &self.gate)?;
        let left_out: Vec<_> = all
            .iter()
            .filter(|gate| !gates.contains(gate))
            .map(|gate| gate.name.clone())
            .collect();
        for gate in &mut gates {
            gate.optional &= self.gate.is_empty();
        }
        // Compiling takes a minute, where a build may take an hour.
        gates.sort_by_key(|gate| !gate.compiles());
        snapshot.require_whole_set()?;
        let mut plan = plan(&self.shared.set_args, source, snapshot)?;
        plan.keep_features(&self.only)?;
        let (bare, mut gaps) = (self.bare, snapshot.not_covered.clone());
        if !left_out.is_empty() {
            gaps.push(format!(
                "Gates left out on request: {}.",
                left_out.join(", ")
            ));
        }
        let about = snapshot.meta.clone();
        let work = move |builder: &Builder| {
            let mut runs = Vec::new();
            for (base, gate) in plan
                .bases
                .iter()
                .flat_map(|base| gates.iter().map(move |gate| (base, gate)))
            {
                let mut run = builder.gate(&plan, gate, base)?;
                if bare {
                    gaps.extend(builder.try_on_bare_tag(&plan, gate, base, &mut run)?);
                }
                runs.push(run);
            }
            let mut verification = plan.conclude(runs);
            verification.not_covered.extend(gaps);
            Ok(Builds::new(Some(verification), Vec::new()).about(about))
        };
        self.shared.build(source, snapshot, work).await
    }
}

pub(super) fn options(tags: Vec<TagWord>) -> Options {
    Options {
        tags,
        audit: false,
        blame: false,
        ..Options::default()
    }
}

pub(super) fn plan(set_args: &SetArgs, source: &Source, snapshot: &Snapshot) -> Result<BuildPlan> {
    let mut plan = snapshot.plan();
    plan.fork.clone = source.clone.clone();
    if let Some(file) = &set_args.set {
        let file = std::path::absolute(file).doing("find the current folder")?;
        plan.fork.loose_folder = file.parent().map(Into::into);
    } else if let (Some(clone), None, []) = (&source.clone, plan.fork.commits, &set_args.with[..]) {
        let mut status = vec!["--no-optional-locks", "--literal-pathspecs", "status"];
        status.extend(["--porcelain", "--ignored", "--untracked-files=all", "--"]);
        status.extend([CONFIG_PATH, &snapshot.set.pins.path]);
        status.extend(plan.manifest.iter().map(|manifest| manifest.path.as_str()));
        if clone.run(&status, "look for edits to the set")?.is_empty() {
            plan.fork.unedited_head = clone.resolve("HEAD")?;
        }
    }
    Ok(plan)
}

pub(super) async fn with_builder<T: Send + 'static>(
    source: &Source,
    snapshot: &Snapshot,
    machine: Machine,
    reuse: Reuse,
    work: impl FnOnce(&Builder) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (engine, progress) = (source.engine.clone(), source.progress.clone());
    let dir = engine.cache.join("builds");
    let scripts = snapshot.scripts.for_merging();
    Builder::run(engine, scripts, progress, machine, dir, reuse, work).await
}

impl BuildArgs {
    /// Gives the report, and the file that holds the commands' output if any ran.
    pub async fn build(
        &self,
        source: &Source,
        snapshot: &Snapshot,
        work: impl FnOnce(&Builder) -> Result<Builds> + Send + 'static,
    ) -> Result<(Builds, Option<String>)> {
        let reuse = if self.fresh {
            Reuse::Nothing
        } else {
            Reuse::All
        };
        let logged = move |builder: &Builder| {
            let builds = work(builder)?;
            let path = builder.dir.join("last.log");
            let written = builder
                .log
                .take()
                .map(|log| std::fs::write(&path, log))
                .transpose();
            Ok((
                builds,
                written
                    .doing("write the log")?
                    .map(|()| path.display().to_string()),
            ))
        };
        with_builder(source, snapshot, self.machine.clone(), reuse, logged).await
    }

    pub fn print(&self, builds: &Builds, log: Option<String>) -> Result<()> {
        match self.format {
            Format::Text => terminal::print(&builds.text(terminal::columns())?)?,
            Format::Markdown => terminal::print(&builds.markdown(usize::MAX)?)?,
            Format::Json => terminal::print_json(builds)?,
        }
        if let Some(path) = log {
            // The result is out; a closed standard error must not change the exit status.
            let _ = writeln!(std::io::stderr(), "The commands' output is in {path}");
        }
        Ok(())
    }
}
