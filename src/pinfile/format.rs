//! Which tool a file is for.

use crate::model::FileProblem;
use crate::model::text::TextFile;

/// Where git-aggregator's files usually are. The first that a repository has is its file.
/// A folder, whose path ends in a slash, has a file for each repository.
pub const AGGREGATOR_PATHS: [&str; 10] = [
    "odoo/custom/src/repos.yaml",
    "odoo/custom/src/repos.yml",
    "odoo/spec.yaml",
    "odoo/spec.yml",
    "gitaggregate.yaml",
    "gitaggregate.yml",
    "repos.yaml",
    "repos.yml",
    "pending-merges.d/",
    "odoo/pending-merges.d/",
];

/// The files of tools that pinset does not read.
pub const FOREIGN_FILES: [&str; 2] = [".patchy/config.toml", ".gitassembly"];
const PATCHY: &str = "patchy, which squashes each pull request and skips those that fail";
const ASSEMBLER: &str = "git-assembler, which merges and rebases a graph of local branches";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// One set of pinned pull requests, on an aged tag.
    PrSet,
    /// git-aggregator's lists, each on a base of its own.
    Aggregator,
    /// Of this tool.
    Foreign(&'static str),
}

impl Format {
    /// A file that is like no other is a pin file, whose reader says what is wrong with it.
    pub fn of(path: &str, bytes: &[u8]) -> Self {
        let text = TextFile::decode(path, bytes).map_or_else(|_| String::new(), |file| file.text);
        let name = path.rsplit('/').next().unwrap_or(path);
        let ends = |ending| name.to_ascii_lowercase().ends_with(ending);
        let starts_line = |word| text.lines().any(|line| line.starts_with(word));
        let is_json = text.trim_start().starts_with(['{', '/']);
        if name == PIN_FILE_NAME || is_json && text.contains("\"prs\"") {
            Self::PrSet
        } else if path.ends_with('/') || ends(".yaml") || ends(".yml") || has_merges(&text) {
            Self::Aggregator
        } else if path.ends_with(".patchy/config.toml")
            || starts_line("pull-requests")
            || starts_line("remote-branch")
        {
            Self::Foreign(PATCHY)
        } else if ends("assembly") {
            Self::Foreign(ASSEMBLER)
        } else {
            Self::PrSet
        }
    }

    /// Other tools have a `repos.yaml` too, so a file that nobody named must show what it is.
    pub fn is_evidently_aggregator(path: &str, bytes: &[u8]) -> bool {
        TextFile::decode(path, bytes).is_ok_and(|file| {
            has_merges(&file.text) || path.starts_with("odoo/spec.") && file.text.contains("src:")
        })
    }

    /// Whether `path` is where git-aggregator's lists usually are.
    pub fn is_usual_for_lists(path: &str) -> bool {
        AGGREGATOR_PATHS
            .iter()
            .any(|usual| path == *usual || usual.ends_with('/') && path.starts_with(usual))
    }

    /// For whatever works on `pr-set.json` alone.
    pub fn require_pr_set(self, path: &str) -> Result<(), FileProblem> {
        match self {
            Self::PrSet => Ok(()),
            Self::Aggregator => Err(Self::only_for_pr_set(path)),
            Self::Foreign(tool) => Err(Self::foreign(path, tool)),
        }
    }

    pub fn only_for_pr_set(path: &str) -> FileProblem {
        problem(
            path,
            "this is a git-aggregator file, and the command is only for a pr-set.json".into(),
            "sim, status, audit, mix, add, drop, bump and init work on it; make any other change by hand",
        )
    }

    pub fn foreign(path: &str, tool: &str) -> FileProblem {
        let cause = format!("this is a file of {tool}; pinset does not read it");
        problem(
            path,
            cause,
            "pinset checks a pr-set.json or a git-aggregator file",
        )
    }
}

fn problem(path: &str, cause: String, fix: &str) -> FileProblem {
    FileProblem {
        path: path.into(),
        line: 1,
        column: 1,
        cause,
        fix: fix.into(),
    }
}

fn has_merges(text: &str) -> bool {
    text.contains("remotes") && text.contains("merge")
}

pub const PIN_FILE_NAME: &str = "pr-set.json";
