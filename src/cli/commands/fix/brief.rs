//! Handing the conflicts that are left to a command of the user's choice.

use std::io::Write;
use std::process::Command;

use askama::Template;

use super::say;
use super::session::OpenMerge;
use crate::engine::draft::{FileReview, Review};
use crate::error::{Error, IoContext, Result};
use crate::git::WorkTree;
use crate::report::{Block, Part, fill};

/// Lines shown on each side of a hunk.
const CONTEXT: usize = 5;
/// Where blame named no commit, how many of the latest that touched the files are shown.
const MAX_COMMITS: &str = "--max-count=5";

#[derive(Template)]
#[template(path = "upkeep/brief.md")]
struct Brief<'a> {
    open: &'a OpenMerge,
    /// Each file that is left, with its hunks.
    files: Vec<(&'a FileReview, String)>,
    own_diff: String,
    commits: String,
}

/// Runs `tool` in the work tree. Whatever it does there is checked and reviewed like a person's
/// edit, so its exit status decides nothing.
pub fn hand_over(tool: &str, open: &OpenMerge, review: &Review, tree: &WorkTree) -> Result<()> {
    let root = (tree.repo().work_tree()).ok_or_else(|| Error::bug("a work tree is bare"))?;
    let left: Vec<_> = review.files.iter().filter(|file| file.is_left()).collect();
    let paths: Vec<_> = left.iter().map(|file| file.path.as_str()).collect();
    let git = |arguments: &[&str]| {
        let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--"];
        let all = [&["--literal-pathspecs"], arguments, &plain, &paths].concat();
        let printed = tree.repo().run(&all, "write the brief")?;
        Ok::<_, Error>(Block::new("diff", String::from_utf8_lossy(&printed)).markdown())
    };
    let (pin, other) = (open.merge.start, open.merge.source.commit());
    let blamed: Vec<_> = open.blamed.iter().map(|it| it.sha.to_string()).collect();
    let blamed: Vec<_> = blamed.iter().map(String::as_str).collect();
    let hunks = |file: &FileReview| {
        // A link could lead out of the work tree, and has no hunks.
        let path = Some(root.join(&file.path)).filter(|path| !path.is_symlink());
        let text = path.and_then(|path| std::fs::read(path).ok());
        let text = hunks(&String::from_utf8_lossy(&text.unwrap_or_default()));
        Block::new("text", text).markdown()
    };
    let brief = fill(&Brief {
        open,
        files: left.iter().map(|file| (*file, hunks(file))).collect(),
        own_diff: git(&["diff", &format!("{other}...{pin}")])?,
        commits: match blamed.is_empty() {
            true => git(&["log", "-p", MAX_COMMITS, &format!("{pin}..{other}")])?,
            false => git(&[&["show"], &blamed[..]].concat())?,
        },
    })?;

    let run = || {
        let mut file = tempfile::NamedTempFile::with_suffix(".md")?;
        file.write_all(brief.as_bytes())?;
        let mut shell = Command::new("sh");
        // `./` keeps a stranger's file name from being read as an option.
        let files = paths.iter().map(|path| format!("./{path}"));
        shell.args(["-c", tool, "pinset-tool"]).args(files);
        shell.current_dir(root).env("PINSET_BRIEF", file.path());
        shell.env_remove("GH_TOKEN").env_remove("GITHUB_TOKEN");
        shell.stdin(file.reopen()?).status()
    };
    let status = run().doing("run the tool")?;
    match status.success() {
        true => Ok(()),
        false => say(&[Part::line(format!("The tool failed ({status})."))]),
    }
}

/// Each conflict of `text` with the lines around it, numbered.
fn hunks(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut shown = String::new();
    let mut start = None;
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("<<<<<<<") {
            start = Some(index.saturating_sub(CONTEXT));
        } else if line.starts_with(">>>>>>>")
            && let Some(start) = start.take()
        {
            for (number, line) in (1..).zip(&lines).take(index + 1 + CONTEXT).skip(start) {
                shown += &format!("{number:>5} {line}\n");
            }
            shown.push('\n');
        }
    }
    shown
}
