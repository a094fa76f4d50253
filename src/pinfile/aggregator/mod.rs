//! git-aggregator's file: for each folder, a base and the refs to merge onto it.

mod commands;
mod edit;
mod reader;
#[cfg(test)]
mod tests;
mod variables;
mod yaml;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

pub use commands::{CommandStep, ShellCommand, normalized};
pub use variables::Variables;

use super::PullLink;
use crate::error::{Error, Result};
use crate::model::text::{TextFile, nearest, quoted};
use crate::model::{
    CommitId, FileProblem, FormProblem, Location, Pin, PinName, PinSource, RefName, RepoName,
    Shallow,
};
use commands::CommandReader;
use reader::Reader;
use yaml::{Node, Value};

pub const FROZEN_NAME: &str = "frozen.yaml";
const MAX_LISTS: usize = 300;
const MAX_ENTRIES: usize = 2000;

#[derive(Debug, Clone)]
pub struct ListFile {
    source: TextFile,
    host: String,
    variables: Variables,
    surroundings: Surroundings,
    pub lists: Vec<List>,
}

/// What a file's meaning depends on, besides its text and its variables.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    /// Its folder, if it is on this machine.
    pub folder: Option<PathBuf>,
    /// The bytes of the `frozen.yaml` beside it.
    pub frozen: Option<Vec<u8>>,
}

#[derive(Debug, Clone)]
pub struct List {
    /// The folder, as it is written.
    pub name: String,
    /// A problem with one list leaves the others readable.
    pub content: Result<Content, FileProblem>,
    node: Node,
}

#[derive(Debug, Clone)]
pub struct Content {
    pub base: ListEntry,
    pub merges: Vec<ListEntry>,
    /// `shell_command_after`.
    pub commands: Vec<ShellCommand>,
    pub target: Option<Target>,
    pub form: Vec<FormProblem>,
}

/// The repository that git-aggregator clones before it fetches the entries.
#[derive(Debug, Clone)]
pub struct Target {
    pub location: Location,
    pub branch: String,
    pub line: u32,
    pub shallow: Option<Shallow>,
}

#[derive(Debug, Clone)]
pub struct ListEntry {
    pub location: Location,
    /// What git is asked for.
    pub reference: RefName,
    /// For a commit: the ref that `pinset bump` took it from, as noted in a comment.
    pub taken_from: Option<RefName>,
    pub line: u32,
    pub shallow: Option<Shallow>,
    /// All branches of its remote are fetched.
    pub fetches_all: bool,
    /// It is the base of a list with a target remote. A branch then outranks a tag of its name.
    pub is_looked_up: bool,
    /// The `NAME` of `REF:NAME`.
    local_name: Option<String>,
    /// The remote's name in the file.
    remote: String,
    span: Range<usize>,
    /// Where `reference` is written.
    reference_span: Range<usize>,
}

impl ListFile {
    /// Remotes on `host` are known by their names.
    pub fn parse(
        path: &str,
        bytes: &[u8],
        host: &str,
        variables: &Variables,
    ) -> Result<Self, FileProblem> {
        Self::parse_in(Surroundings::default(), path, bytes, host, variables)
    }

    pub fn parse_in(
        surroundings: Surroundings,
        path: &str,
        bytes: &[u8],
        host: &str,
        variables: &Variables,
    ) -> Result<Self, FileProblem> {
        let frozen = surroundings.frozen.as_ref().map(|bytes| {
            let file = TextFile::decode(&super::beside(path, FROZEN_NAME), bytes)?;
            yaml::parse(&file, &file.text)
        });
        let frozen = frozen.transpose()?.flatten();
        let source = TextFile::decode(path, bytes)?;
        let root = yaml::parse(&source, &variables::mask(&source.text))?;
        if let Some(root) = root
            .as_ref()
            .filter(|root| !matches!(*root.value, Value::Map(_)))
        {
            let cause = "a git-aggregator file has a key for each folder, and this has none";
            let fix = "write `./folder:`, with `remotes` and `merges` under it";
            return Err(source.syntax_problem(root.span.start, cause.into(), fix));
        }
        let reader = Reader {
            file: &source,
            host,
            variables,
            folder: surroundings.folder.as_deref(),
            frozen: frozen.as_ref(),
        };
        let (mut lists, mut entries) = (Vec::new(), 0);
        for (key, node) in root.iter().flat_map(Node::pairs) {
            entries += node.get("merges").map_or(1, |merges| merges.items().len());
            if lists.len() == MAX_LISTS || entries > MAX_ENTRIES {
                let cause =
                    format!("the file has more than {MAX_LISTS} lists or {MAX_ENTRIES} entries");
                return Err(source.problem(key.span.start, cause, "split it"));
            }
            lists.push(List {
                name: reader.name(key),
                content: reader.list(key, node),
                node: node.clone(),
            });
        }
        let mut file = Self {
            source,
            host: host.into(),
            variables: variables.clone(),
            surroundings,
            lists,
        };
        if let Some(fault) = file.expansion_fault() {
            let contents = file.lists.iter_mut().flat_map(|list| &mut list.content);
            contents.for_each(|content| content.form.push(fault.clone()));
        }
        Ok(file)
    }

    /// If the lists use variables, git-aggregator expands the whole text, comments and commands too.
    /// A variable that a list needs is that list's own problem.
    fn expansion_fault(&self) -> Option<FormProblem> {
        let needed = Some(self.variables()).filter(|needed| !needed.is_empty())?;
        let mut stops = variables::unexpandable(&self.source.text, &self.variables).into_iter();
        let (line, name) =
            stops.find(|(_, name)| name.as_ref().is_none_or(|name| !needed.contains(name)))?;
        let (what, fix) = match name {
            Some(name) => (
                format!("${name:.100}, which is not set"),
                "set it, or write `$$` for a plain `$`",
            ),
            None => (
                "a `$` that names no variable".into(),
                "write `$$` for a plain `$`",
            ),
        };
        Some(FormProblem {
            pin: None,
            line,
            message: format!(
                "`gitaggregate --expand-env` stops at {what}, even in a comment or a command"
            ),
            fix: fix.into(),
        })
    }

    /// Globs for every file that the lists' commands may apply, whatever the variables' values.
    pub fn patch_patterns(&self) -> Vec<String> {
        let mut patterns = Vec::new();
        for list in &self.lists {
            let folder = self.reader().folder_of(&variables::as_glob(&list.name));
            let reader = CommandReader {
                folder: &folder,
                host: &self.host,
                entry: &|_, _| None,
            };
            let commands = list
                .node
                .get("shell_command_after")
                .into_iter()
                .flat_map(Node::texts);
            let pipelines = commands
                .flat_map(Node::text)
                .flat_map(|text| text.split("&&"));
            for step in pipelines
                .filter_map(|text| reader.steps(&variables::as_glob(text)))
                .flatten()
            {
                if let CommandStep::Files(pattern, _) = step {
                    patterns.push(pattern);
                }
            }
        }
        patterns
    }

    pub fn path(&self) -> &str {
        &self.source.path
    }

    pub fn remote(&self, list: &List, name: &str) -> Result<Location> {
        let url = self.reader().remote(&list.node, name).ok_or_else(|| {
            let cause = format!("{} has no remote {}", list.name, quoted(name));
            Error::input(
                cause,
                "add its URL under `remotes`, or give a pull request's URL",
            )
        })?;
        Ok(self.reader().location(url, &list.name)?)
    }

    /// The repositories on the host that any remote names, even in a list with a problem.
    pub fn repositories(&self) -> Vec<RepoName> {
        let reader = self.reader();
        let lists = self.lists.iter().map(|list| &list.node);
        let urls = lists.flat_map(|list| ["remotes", "src"].map(|key| list.get(key)));
        urls.flatten()
            .flat_map(Node::texts)
            .filter_map(|node| reader.location(node, "").ok())
            .filter_map(|location| location.elsewhere.is_none().then_some(location.repo))
            .collect()
    }

    /// The repositories on `host` whose URLs stand in a file that cannot be read.
    pub fn mentions(bytes: &[u8], host: &str) -> Vec<RepoName> {
        let text = TextFile::decode("", bytes).map_or_else(|_| String::new(), |file| file.text);
        let lines = text.lines().filter_map(|line| line.split('#').next());
        lines
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"',[]{}".contains(c)))
            .filter_map(|word| Location::parse(word, host))
            .filter_map(|location| location.elsewhere.is_none().then_some(location.repo))
            .collect()
    }

    /// The names of the variables that the lists need.
    pub fn variables(&self) -> BTreeSet<String> {
        let used = self
            .lists
            .iter()
            .flat_map(|list| reader::variables_in(&list.node));
        used.map(|(name, _)| name).collect()
    }

    /// A problem at an entry.
    pub fn problem(&self, entry: &ListEntry, cause: String, fix: impl Into<String>) -> FileProblem {
        self.source.problem(entry.span.start, cause, fix)
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            file: &self.source,
            host: &self.host,
            variables: &self.variables,
            folder: self.surroundings.folder.as_deref(),
            frozen: None,
        }
    }
}

/// Whether the file is Akretion's, which `ak build` turns into git-aggregator's.
pub fn is_spec(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("spec.yaml" | "spec.yml"))
}

/// The list that a person means, and the place of its file among `files`, which `path` holds.
/// `./src/web` is also `src/web`, and `web` if no other is.
pub fn find_list<'a>(files: &'a [ListFile], path: &str, name: &str) -> Result<(usize, &'a List)> {
    let lists = lists_of(files);
    let ends_so =
        |(_, list): &(_, &List)| folder(&list.name).rsplit('/').next() == Some(folder(name));
    let alike: Vec<_> = lists.clone().filter(ends_so).collect();
    match (
        lists.clone().find(|(_, list)| list.is_called(name)),
        &alike[..],
    ) {
        (Some(found), _) | (None, &[found]) => Ok(found),
        _ => {
            let hint = nearest(name, lists.map(|(_, list)| list.name.as_str())).map_or_else(
                || "name one of the file's top-level keys".into(),
                |nearest| format!("the nearest is {}", quoted(nearest)),
            );
            Err(Error::input(
                format!("{path} has no list {}", quoted(name)),
                hint,
            ))
        }
    }
}

/// Each with the place of its file.
pub fn lists_of(files: &[ListFile]) -> impl Iterator<Item = (usize, &List)> + Clone {
    let files = files.iter().enumerate();
    files.flat_map(|(place, file)| file.lists.iter().map(move |list| (place, list)))
}

fn folder(name: &str) -> &str {
    name.trim_start_matches("./").trim_end_matches('/')
}

impl List {
    pub fn is_called(&self, name: &str) -> bool {
        folder(&self.name) == folder(name)
    }

    /// ak does not build it, as the image has it already.
    pub fn is_prebuilt(&self) -> bool {
        self.node.get("prebuild").is_some_and(Node::is_truthy)
    }

    /// Whether both build the same thing, however they are written.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (Ok(one), Ok(two)) => {
                let rest = |content: &Content| {
                    let faults = content.form.iter().map(|fault| fault.message.clone());
                    let commands = content.commands.iter().map(|command| command.text.clone());
                    let target = content
                        .target
                        .as_ref()
                        .map(|target| (target.location.clone(), target.shallow));
                    (Vec::from_iter(faults.chain(commands)), target)
                };
                one.fetched()
                    .map(ListEntry::meaning)
                    .eq(two.fetched().map(ListEntry::meaning))
                    && rest(one) == rest(two)
            }
            (Err(one), Err(two)) => one.cause == two.cause && self.node == other.node,
            _ => false,
        }
    }
}

impl Content {
    /// The base, and then the merges.
    pub fn entries(&self) -> impl Iterator<Item = &ListEntry> {
        std::iter::once(&self.base).chain(&self.merges)
    }

    /// Its entries, and what its commands fetch.
    pub fn fetched(&self) -> impl Iterator<Item = &ListEntry> {
        self.entries()
            .chain(self.commands.iter().flat_map(ShellCommand::entries))
    }
}

impl ListEntry {
    /// `None` if it follows a ref.
    pub fn fixed_at(&self) -> Option<CommitId> {
        self.reference.as_str().parse().ok()
    }

    /// The ref that it follows, or was taken from.
    pub fn origin(&self) -> Option<&RefName> {
        match self.fixed_at() {
            Some(_) => self.taken_from.as_ref(),
            None => Some(&self.reference),
        }
    }

    pub fn source(&self) -> PinSource {
        let Some(origin) = self.origin() else {
            return PinSource::Ref(self.reference.abbreviated());
        };
        match origin.pull().filter(|_| self.location.elsewhere.is_none()) {
            Some(number) => PinSource::Pull(number),
            None => PinSource::Ref(origin.clone()),
        }
    }

    pub fn name(&self) -> PinName {
        PinName {
            owner: self.location.repo.owner().into(),
            repo: None,
            source: self.source(),
        }
    }

    /// `commit` is what its ref leads to now.
    pub fn pin(&self, commit: CommitId) -> Pin {
        Pin {
            repo: self.location.repo.clone(),
            source: self.source(),
            commit,
            follows: self.fixed_at().is_none(),
            required: true,
            line: self.line,
            has_namesake: false,
        }
    }

    /// Whether a person means it by `text`, which may also be `REMOTE REF` as in the file.
    pub fn is_named(&self, text: &str, host: &str) -> bool {
        let written = text.trim().strip_prefix(&format!("{} ", self.remote));
        let mut references = self.origin().into_iter().chain([&self.reference]);
        references.any(|reference| written.unwrap_or(text) == reference.as_str())
            || is_named(&self.location.repo, &self.source(), text, host)
    }

    /// The refs that `name`, its own or its origin, may mean, in git-aggregator's order.
    pub fn names_for(&self, name: &RefName) -> Vec<RefName> {
        let branch = format!("refs/heads/{name}").parse().ok();
        let branch = branch.filter(|_| self.is_looked_up && !name.is_commit());
        branch.into_iter().chain([name.clone()]).collect()
    }

    /// What git is asked, and where.
    pub fn address(&self) -> (&Location, &RefName) {
        (&self.location, &self.reference)
    }

    fn meaning(&self) -> impl PartialEq {
        (
            self.address(),
            &self.taken_from,
            self.shallow,
            self.fetches_all,
        )
    }
}

/// Whether a person means that pin by `text`: its name in a report, its ref, or a pull request's
/// number or URL.
pub fn is_named(repo: &RepoName, source: &PinSource, text: &str, host: &str) -> bool {
    let text = text.trim();
    if let Ok(link) = PullLink::parse(text, host) {
        return link.repo == *repo && source.pull() == Some(link.number);
    }
    let is_its = |place: &str| {
        let names = [String::new(), repo.owner().into(), repo.to_string()];
        names.iter().any(|name| name.eq_ignore_ascii_case(place))
    };
    let name = match text.split_once([':', '#']) {
        Some((place, name)) if is_its(place) => name,
        _ => text,
    };
    let pull = name.parse().ok().and_then(|name: RefName| name.pull());
    name == source.to_string() || pull.is_some() && pull == source.pull()
}
