//! `pinset merge-driver`

use std::path::{Path, PathBuf};

use crate::cli::files::{Replacement, read};
use crate::cli::{Exit, terminal};
use crate::config::DEFAULT_HOST;
use crate::error::{ErrorKind, Result};
use crate::git::UserClone;
use crate::pinfile::{PinFile, mark_conflict, merge_files};

#[derive(clap::Args)]
#[command(after_help = "To use it:
  git config merge.pinset.driver 'pinset merge-driver %O %A %B'
  echo 'pr-set.json merge=pinset' >> .git/info/attributes")]
pub struct Args {
    /// The version that both sides started from
    base: PathBuf,

    /// Our version; written over with the result, which has conflict markers on exit status 1
    ours: PathBuf,

    /// Their version
    theirs: PathBuf,

    /// The host in the pin file's URLs
    #[arg(long, default_value = DEFAULT_HOST)]
    host: String,
}

pub fn run(args: Args) -> Result<Exit> {
    match merge(&args) {
        Ok(merged) => {
            Replacement::of(&args.ours, &merged.bytes())?.put_in_place()?;
            Ok(Exit::Passed)
        }
        Err(mut refusal) if refusal.kind == ErrorKind::Input => {
            let sides = [&args.base, &args.ours, &args.theirs].map(std::fs::read);
            let [Ok(base), Ok(ours), Ok(theirs)] = sides else {
                return Err(refusal);
            };
            let marked = mark_conflict([&base, &ours, &theirs]);
            Replacement::of(&args.ours, &marked)?.put_in_place()?;
            refusal.hint = "edit the file between its conflict markers, then `git add` it".into();
            terminal::print_error(&refusal);
            Ok(Exit::Failed)
        }
        Err(trouble) => Err(trouble),
    }
}

fn merge(args: &Args) -> Result<PinFile> {
    // git's temporary file names would mean nothing to the reader.
    let parse = |side, bytes: &[u8]| PinFile::parse(side, bytes, &args.host);
    let ours = parse("ours", &read(&args.ours)?)?;
    let theirs = parse("theirs", &read(&args.theirs)?)?;
    let base = match read(&args.base)?.as_slice() {
        // Both sides created the file.
        [] => None,
        bytes => Some(parse("base", bytes)?),
    };
    let expand = |id: &str| UserClone::open(Path::new(".")).ok()?.resolve(id).ok()?;
    merge_files(base.as_ref(), &ours, &theirs, expand)
}
