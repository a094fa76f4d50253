//! Handing what is left, and what the checks find, to a command of the user's choice.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use askama::Template;

use super::flow::Fix;
use super::review::Checked;
use super::session::OpenMerge;
use super::tell;
use super::work_tree::rescue;
use crate::engine::draft::FileReview;
use crate::error::{Error, IoContext, Result};
use crate::git::WorkTree;
use crate::report::{Block, FixMessage, fill};
use crate::sandbox::Watch;

/// How often the tool is called for one merge in one command.
const MAX_ROUNDS: usize = 3;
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
    faults: String,
    own_diff: String,
    commits: String,
}

impl Fix {
    /// Only the user's own settings name a default. A clone's may have come with an archive.
    fn tool(&self, open: &OpenMerge) -> Option<String> {
        let default = || {
            let printed = self
                .clone
                .run(&["config", "--global", "--includes", "pinset.tool"], "")
                .ok()?;
            Some(String::from_utf8_lossy(&printed).trim().to_owned())
        };
        // Once a person has seen the merge, it could undo what they have done since.
        let tool = self
            .args
            .tool
            .clone()
            .or_else(|| default().filter(|_| !open.shown));
        tool.filter(|tool| !tool.is_empty())
    }

    /// Whatever the tool does is checked and reviewed like a person's edit, so neither its words nor
    /// its exit status decide anything.
    pub async fn let_the_tool_try(
        &mut self,
        open: &mut OpenMerge,
        tree: &WorkTree,
        mut checked: Checked,
    ) -> Result<Checked> {
        let Some(tool) = self.tool(open) else {
            return Ok(checked);
        };
        for round in 1..=MAX_ROUNDS {
            if checked.passes(false) {
                break;
            }
            if round == 1 && open.shown {
                rescue(&self.clone, &self.session, tree)?;
            }
            let most = MAX_ROUNDS;
            tell(FixMessage::ToolRuns { round, most })?;
            let ended = hand_over(&tool, open, &checked, tree, self.args.tool_timeout)?;
            match ended {
                Some(status) if status.success() => {}
                Some(status) => tell(FixMessage::ToolFailed(status))?,
                None => tell(FixMessage::ToolStopped)?,
            }
            let [before, after] =
                [checked.files, tree.tracked_files()?].map(|files| files.to_string());
            let changed = self.clone.run(
                &["diff-tree", "-r", "-z", "--name-only", &before, &after],
                "see what the tool changed",
            )?;
            open.by_tool.extend(
                String::from_utf8_lossy(&changed)
                    .split_terminator('\0')
                    .map(String::from),
            );
            self.session.open = Some(open.clone());
            self.file.save(&self.session)?;
            let again = self.check(open, tree).await?;
            checked = self.repair_once(open, tree, again).await?;
            if ended.is_none() {
                break;
            }
        }
        Ok(checked)
    }
}

/// Runs `tool` in the work tree. `None` if it ran out of time.
fn hand_over(
    tool: &str,
    open: &OpenMerge,
    checked: &Checked,
    tree: &WorkTree,
    limit: Duration,
) -> Result<Option<ExitStatus>> {
    let root = tree
        .repo()
        .work_tree()
        .ok_or_else(|| Error::bug("a work tree is bare"))?;
    let (files, errors) = (&checked.review.files, &checked.compile_errors);
    let left: Vec<_> = files.iter().filter(|file| file.is_left()).collect();
    let faulty = files
        .iter()
        .filter(|file| file.is_left() || !file.syntax.is_empty());
    let paths = faulty
        .map(|file| file.path.as_str())
        .chain(errors.iter().map(|error| error.path.as_str()));
    let paths = Vec::from_iter(paths.collect::<BTreeSet<_>>());
    let git = |arguments: &[&str], paths: &[&str]| {
        let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--"];
        let all = [&["--literal-pathspecs"], arguments, &plain, paths].concat();
        let printed = tree.repo().run(&all, "write the brief")?;
        Ok::<_, Error>(Block::new("diff", String::from_utf8_lossy(&printed)).markdown())
    };
    let (pin, other) = (open.merge.start, open.merge.source.commit());
    let breaking = errors
        .iter()
        .flat_map(|error| &error.cause)
        .flat_map(|cause| &cause.commits);
    let blamed: BTreeSet<_> = open
        .blamed
        .iter()
        .chain(breaking)
        .map(|commit| commit.sha.to_string())
        .collect();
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
        faults: Block::new(
            "text",
            checked
                .faults
                .iter()
                .map(|fault| fault.plain() + "\n")
                .collect::<String>(),
        )
        .markdown(),
        own_diff: git(&["diff", &format!("{other}...{pin}")], &paths)?,
        commits: match (&blamed[..], &errors[..]) {
            ([], _) => git(
                &["log", "-p", MAX_COMMITS, &format!("{pin}..{other}")],
                &paths,
            )?,
            (_, []) => git(&[&["show"], &blamed[..]].concat(), &paths)?,
            // The declaration that changed, and its other uses, are in other files.
            _ => git(&[&["show"], &blamed[..]].concat(), &[])?,
        },
    })?;

    let start = || {
        let mut file = tempfile::NamedTempFile::with_suffix(".md")?;
        file.write_all(brief.as_bytes())?;
        let mut shell = Command::new("sh");
        // `./` keeps a stranger's file name from being read as an option.
        let files = paths.iter().map(|path| format!("./{path}"));
        shell.args(["-c", tool, "pinset-tool"]).args(files);
        shell.current_dir(root).env("PINSET_BRIEF", file.path());
        shell.env_remove("GH_TOKEN").env_remove("GITHUB_TOKEN");
        // In a terminal the tool stays in pinset's process group, where it can ask and be interrupted.
        if !std::io::stderr().is_terminal() {
            shell.process_group(0);
        }
        let child = shell.stdin(file.reopen()?).spawn();
        child.map(|child| (child, file))
    };
    let (child, _brief) = start().doing("run the tool")?;
    let watched = Watch::only(limit, 0).run(child, Vec::new(), || Ok(None))?;
    Ok(watched.end.ok())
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
