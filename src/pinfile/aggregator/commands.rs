//! The usual forms of `shell_command_after`, which pinset carries out with git and no shell.

use super::ListEntry;
use crate::model::{PatchOptions, RefName};

/// Any of these needs a shell.
const SHELL_SYNTAX: [char; 9] = ['$', '`', '(', ')', '{', '>', ';', '~', '\n'];
/// They change only the commit's message, or what is printed.
const HARMLESS_FLAGS: [&str; 11] = [
    "-s",
    "--signoff",
    "-k",
    "--keep",
    "--keep-non-patch",
    "--committer-date-is-author-date",
    "-q",
    "--quiet",
    "-v",
    "--verbose",
    "-x",
];
const APPLY_FLAGS: [&str; 7] = [
    "-p",
    "--whitespace=",
    "--ignore-whitespace",
    "--ignore-space-change",
    "--exclude=",
    "--include=",
    "--directory=",
];
const PATCH_SERVER: &str = "https://patch-diff.githubusercontent.com/raw/";

#[derive(Debug, Clone)]
pub struct ShellCommand {
    /// As it is written.
    pub text: String,
    pub line: u32,
    /// `None` if pinset does not run it.
    pub steps: Option<Vec<CommandStep>>,
}

#[derive(Debug, Clone)]
pub enum CommandStep {
    /// A path or a glob, from the folder of the file of lists.
    Files(String, PatchOptions),
    /// The `.patch` of a pull request or a commit.
    Download(ListEntry, PatchOptions),
    Fetch(ListEntry),
    /// A commit's id, or `FETCH_HEAD`.
    CherryPick(RefName),
}

impl ShellCommand {
    /// What it fetches.
    pub fn entries(&self) -> impl Iterator<Item = &ListEntry> {
        self.steps.iter().flatten().filter_map(|step| match step {
            CommandStep::Download(entry, _) | CommandStep::Fetch(entry) => Some(entry),
            CommandStep::Files(..) | CommandStep::CherryPick(_) => None,
        })
    }

    pub fn file_patterns(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flatten().filter_map(|step| match step {
            CommandStep::Files(pattern, _) => Some(pattern),
            _ => None,
        })
    }
}

pub(super) struct CommandReader<'a> {
    /// The list's, in which its commands run.
    pub folder: &'a str,
    pub host: &'a str,
    /// The entry for a remote's name or URL, and a ref.
    pub entry: &'a dyn Fn(&str, &str) -> Option<ListEntry>,
}

impl CommandReader<'_> {
    /// `text` has its variables expanded.
    pub fn steps(&self, text: &str) -> Option<Vec<CommandStep>> {
        let text = text.trim();
        if text.contains(SHELL_SYNTAX) {
            return None;
        }
        let steps: Option<Vec<_>> = text
            .split("&&")
            .map(|pipeline| self.pipeline(pipeline))
            .collect();
        Some(steps?.concat())
    }

    fn pipeline(&self, text: &str) -> Option<Vec<CommandStep>> {
        let commands = text
            .split('|')
            .map(|command| shlex::split(&command.replace('<', " ")));
        let commands: Vec<_> = commands
            .collect::<Option<_>>()
            .filter(|_| !text.contains('&'))?;
        let commands: Vec<Vec<&str>> = commands
            .iter()
            .map(|words: &Vec<String>| words.iter().map(String::as_str).collect())
            .collect();
        let commands: Vec<_> = commands.iter().map(Vec::as_slice).collect();
        match commands[..] {
            [["git", "config", .., "user.name" | "user.email", _]] => Some(Vec::new()),
            [["git", "fetch", remote]] => {
                let entry = (self.entry)(remote, "HEAD")?;
                Some(vec![CommandStep::Fetch(ListEntry {
                    fetches_all: true,
                    ..entry
                })])
            }
            [["git", "fetch", remote, reference]] => {
                Some(vec![CommandStep::Fetch((self.entry)(remote, reference)?)])
            }
            [["git", "cherry-pick", words @ ..]] => cherry_picks(words),
            [git] => {
                let (options, paths) = patch_options(git)?;
                self.files(&paths, &options)
            }
            [source, git] => {
                let (options, _) = patch_options(git).filter(|(_, paths)| paths.is_empty())?;
                match source {
                    ["cat", paths @ ..] => self.files(paths, &options),
                    _ => Some(vec![CommandStep::Download(
                        self.download(source, &options)?,
                        options,
                    )]),
                }
            }
            _ => None,
        }
    }

    /// A file inside the folder is the merged repository's, and an absolute path is the builder's.
    fn files(&self, paths: &[&str], options: &PatchOptions) -> Option<Vec<CommandStep>> {
        let inside = normalized(self.folder) + "/";
        let step = |path: &&str| {
            let pattern = normalized(&format!("{}/{path}", self.folder));
            let is_own = !path.starts_with(['/', '-'])
                && !self.folder.starts_with('/')
                && !pattern.starts_with(&inside);
            is_own.then(|| CommandStep::Files(pattern, options.clone()))
        };
        paths
            .iter()
            .map(step)
            .collect::<Option<_>>()
            .filter(|_| !paths.is_empty())
    }

    fn download(&self, words: &[&str], options: &PatchOptions) -> Option<ListEntry> {
        let (urls, rest): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|word| word.starts_with("https://"));
        let ([url], [program, flags @ ..]) = (&urls[..], &rest[..]) else {
            return None;
        };
        let letters = flags
            .concat()
            .replace("--location", "L")
            .replace("--silent", "")
            .replace("--fail", "");
        let prints_it = match *program {
            // GitHub redirects the address of a pull request's patch.
            "curl" => {
                letters.chars().all(|letter| "-sSfL".contains(letter))
                    && (letters.contains('L')
                        || url.starts_with(PATCH_SERVER)
                        || url.contains("/commit/"))
            }
            "wget" => ["-O-", "-qO-", "-q-O-"].contains(&letters.as_str()),
            _ => false,
        };
        let site = format!("https://{}/", self.host);
        let path = url
            .strip_prefix(&site)
            .or(url.strip_prefix(PATCH_SERVER))
            .filter(|_| prints_it)?;
        let path = path
            .strip_suffix(".patch")
            .or(path.strip_suffix(".diff").filter(|_| !options.is_mail))?;
        let (owner, repo, reference) = match path.split('/').collect::<Vec<_>>()[..] {
            [owner, repo, "pull", number] => (owner, repo, format!("refs/pull/{number}/head")),
            [owner, repo, "commit", id] if id.len() == 40 => (owner, repo, id.into()),
            _ => return None,
        };
        (self.entry)(&format!("{site}{owner}/{repo}"), &reference)
    }
}

fn cherry_picks(words: &[&str]) -> Option<Vec<CommandStep>> {
    let pick = |word: &&str| {
        let name: RefName = word.parse().ok()?;
        (name.is_commit() || name.may_be_short_id() || *word == "FETCH_HEAD")
            .then_some(CommandStep::CherryPick(name))
    };
    let picks: Vec<_> = words
        .iter()
        .filter(|word| !HARMLESS_FLAGS.contains(word))
        .map(pick)
        .collect::<Option<_>>()?;
    (!picks.is_empty()).then_some(picks)
}

/// Of `git am` or `git apply`, with its paths.
fn patch_options<'a>(words: &[&'a str]) -> Option<(PatchOptions, Vec<&'a str>)> {
    let ["git", verb @ ("am" | "apply"), words @ ..] = words else {
        return None;
    };
    let mut options = PatchOptions {
        is_mail: *verb == "am",
        ..PatchOptions::default()
    };
    let mut paths = Vec::new();
    for &word in words {
        match word {
            "-3" | "--3way" => (options.three_way, options.stages) = (true, true),
            "--index" => options.stages = true,
            "--keep-cr" => options.keeps_cr = true,
            _ if word == "-" || HARMLESS_FLAGS.contains(&word) => {}
            _ if APPLY_FLAGS.iter().any(|flag| word.starts_with(flag)) => {
                options.flags.push(word.into())
            }
            _ if word.starts_with('-') => return None,
            path => paths.push(path),
        }
    }
    Some((options, paths))
}

/// Without `.`, and with `..` only at its start.
pub fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
