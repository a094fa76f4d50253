//! git-aggregator's file: for each folder, a base and the refs to merge onto it.

mod edit;
mod reader;
#[cfg(test)]
mod tests;
mod variables;
mod yaml;

use std::collections::BTreeSet;
use std::ops::Range;

pub use variables::Variables;

use super::PullLink;
use crate::error::{Error, Result};
use crate::model::text::{TextFile, nearest, quoted};
use crate::model::{
    CommitId, FileProblem, FormProblem, Location, Pin, PinName, PinSource, RefName, RepoName,
    Shallow,
};
use reader::Reader;
use yaml::{Node, Value};

const MAX_LISTS: usize = 300;
const MAX_ENTRIES: usize = 2000;

#[derive(Debug, Clone)]
pub struct ListFile {
    source: TextFile,
    host: String,
    variables: Variables,
    pub lists: Vec<List>,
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
    pub commands: Vec<String>,
    pub shallow: Option<Shallow>,
    pub form: Vec<FormProblem>,
}

#[derive(Debug, Clone)]
pub struct ListEntry {
    pub location: Location,
    /// What git is asked for.
    pub reference: RefName,
    /// For a commit: the ref that `pinset bump` took it from, as noted in a comment.
    pub taken_from: Option<RefName>,
    pub line: u32,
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
        let source = TextFile::decode(path, bytes)?;
        let root = yaml::parse(&source, &variables::mask(&source.text))?;
        if let Some(root) = root
            .as_ref()
            .filter(|it| !matches!(*it.value, Value::Map(_)))
        {
            let cause = "a git-aggregator file has a key for each folder, and this has none";
            let fix = "write `./folder:`, with `remotes` and `merges` under it";
            return Err(source.syntax_problem(root.span.start, cause.into(), fix));
        }
        let reader = Reader {
            file: &source,
            host,
            variables,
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
        Ok(Self {
            source,
            host: host.into(),
            variables: variables.clone(),
            lists,
        })
    }

    /// If the lists use variables, git-aggregator expands the whole text, comments and commands too.
    /// Gives the lines on which that would fail with these variables.
    pub fn unexpandable_lines(&self) -> Vec<usize> {
        let is_expanded =
            (self.lists.iter()).any(|list| !reader::variables_in(&list.node).is_empty());
        match is_expanded {
            true => variables::unexpandable(&self.source.text, &self.variables),
            false => Vec::new(),
        }
    }

    pub fn path(&self) -> &str {
        &self.source.path
    }

    /// The list that a person means: `./src/web` is also `src/web`, and `web` if no other is.
    pub fn list(&self, name: &str) -> Result<&List> {
        let ends_so = |list: &&List| folder(&list.name).rsplit('/').next() == Some(folder(name));
        let alike: Vec<_> = self.lists.iter().filter(ends_so).collect();
        match (
            self.lists.iter().find(|list| list.is_called(name)),
            &alike[..],
        ) {
            (Some(list), _) | (None, &[list]) => Ok(list),
            _ => {
                let known = self.lists.iter().map(|list| list.name.as_str());
                let hint = nearest(name, known).map_or_else(
                    || "name one of the file's top-level keys".into(),
                    |nearest| format!("the nearest is {}", quoted(nearest)),
                );
                let cause = format!("{} has no list {}", self.path(), quoted(name));
                Err(Error::input(cause, hint))
            }
        }
    }

    /// The repositories on the host that any remote names, even in a list with a problem.
    pub fn repositories(&self) -> Vec<RepoName> {
        let reader = self.reader();
        let lists = self.lists.iter().map(|list| &list.node);
        let urls = lists.flat_map(|list| ["remotes", "src"].map(|key| list.get(key)));
        (urls.flatten().flat_map(Node::texts))
            .filter_map(|node| reader.location(node).ok())
            .filter_map(|location| location.elsewhere.is_none().then_some(location.repo))
            .collect()
    }

    /// The repositories on `host` whose URLs stand in a file that cannot be read.
    pub fn mentions(bytes: &[u8], host: &str) -> Vec<RepoName> {
        let text = TextFile::decode("", bytes).map_or_else(|_| String::new(), |file| file.text);
        let lines = text.lines().filter_map(|line| line.split('#').next());
        (lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"',[]{}".contains(c))))
            .filter_map(|word| Location::parse(word, host))
            .filter_map(|location| location.elsewhere.is_none().then_some(location.repo))
            .collect()
    }

    /// The names of the variables that the lists need.
    pub fn variables(&self) -> BTreeSet<String> {
        let used = self
            .lists
            .iter()
            .flat_map(|it| reader::variables_in(&it.node));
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
        }
    }
}

fn folder(name: &str) -> &str {
    name.trim_start_matches("./").trim_end_matches('/')
}

impl List {
    pub fn is_called(&self, name: &str) -> bool {
        folder(&self.name) == folder(name)
    }

    /// Whether both build the same thing, however they are written.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (Ok(one), Ok(other)) => {
                let faults =
                    |it: &Content| Vec::from_iter(it.form.iter().map(|it| it.message.clone()));
                (one.entries().map(ListEntry::meaning)).eq(other.entries().map(ListEntry::meaning))
                    && (&one.commands, one.shallow) == (&other.commands, other.shallow)
                    && faults(one) == faults(other)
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
        written.unwrap_or(text) == self.reference.as_str()
            || is_named(&self.location.repo, &self.source(), text, host)
    }

    /// What git is asked, and where.
    pub fn address(&self) -> (&Location, &RefName) {
        (&self.location, &self.reference)
    }

    fn meaning(&self) -> ((&Location, &RefName), &Option<RefName>) {
        (self.address(), &self.taken_from)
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
