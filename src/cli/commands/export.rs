//! `pinset export`

use std::path::{Path, PathBuf};

use super::verify::{options, plan, with_builder};
use crate::builds::{BuildPlan, Builder, Machine, Reuse};
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::{Snapshot, Source, TagWord};
use crate::error::{Error, IoContext, Result};
use crate::model::TreeId;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    /// A new folder, which gets the merged tree in source/ and the fork's files in fork/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Write nothing, and exit with 1, unless the set makes this tree
    #[arg(long, value_name = "ID")]
    tree: Option<TreeId>,

    /// Write the fork's files that this gate is shown [default: none]
    #[arg(long, value_name = "NAME")]
    gate: Option<String>,

    /// Run the gate's steps in the tree, in the sandbox. For a compile gate, that configures it
    #[arg(long, requires = "gate")]
    configure: bool,

    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: Args) -> Result<Exit> {
    if args
        .out
        .read_dir()
        .is_ok_and(|mut files| files.next().is_some())
    {
        let cause = format!("{} is not empty", args.out.display());
        return Err(Error::input(cause, "give --out a new folder"));
    }
    let work = async |source, snapshot| args.export(&source, &snapshot).await;
    let exported = block_on(
        args.set_args
            .collect_and(options(vec![TagWord::Aged]), work),
    )?;
    let said = match &exported {
        Ok(tree) => {
            let lacks = left_out(&args.out.join("source"));
            format!("Wrote the tree {tree} to {}\n{lacks}", args.out.display())
        }
        Err(why) => format!("{why}\n"),
    };
    terminal::print(&terminal::plain(&said))?;
    Ok(Exit::passed_if(exported.is_ok()))
}

/// A line for each kind of content that git keeps outside a tree, if this one has any.
fn left_out(source: &Path) -> String {
    let attributes = std::fs::read_to_string(source.join(".gitattributes")).unwrap_or_default();
    let mut lines = String::new();
    if source.join(".gitmodules").exists() {
        lines += "Its submodules are left out; fetch them before you build.\n";
    }
    if attributes.contains("filter=lfs") {
        lines += "Its Git LFS files are only pointers; fetch them if the build needs them.\n";
    }
    lines
}

impl Args {
    async fn export(&self, source: &Source, snapshot: &Snapshot) -> Result<Result<TreeId, String>> {
        snapshot.require_whole_set()?;
        let plan = plan(&self.set_args, source, snapshot)?;
        let [base] = &plan.bases[..] else {
            let cause = format!("--tags names {} tags, and a tree has one", plan.bases.len());
            return Err(Error::input(cause, "name one tag"));
        };
        let (gates, name) = (&snapshot.config.gate, self.gate.as_slice());
        let gate = BuildPlan::choose("gate", gates, |gate| &gate.name, name)?.pop();
        let gate = gate.filter(|_| self.gate.is_some());
        let out = std::path::absolute(&self.out).doing("find the current folder")?;
        let (base, tree) = (base.clone(), self.tree);
        let configures = self.configure;
        let work = move |builder: &Builder| {
            let exported = builder.export(&plan, &base, gate.as_ref(), tree, &out)?;
            let Some(gate) = gate.filter(|_| configures && exported.is_ok()) else {
                return Ok(exported);
            };
            let failure = builder.configure_in_place(&plan, &gate, &out.join("source"))?;
            Ok(failure.map_or(exported, Err))
        };
        with_builder(source, snapshot, self.machine.clone(), Reuse::All, work).await
    }
}
