//! One folder's YAML as a list.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::commands::{CommandReader, ShellCommand, normalized};
use super::variables::{self, Variables};
use super::yaml::{Node, Value};
use super::{Content, ListEntry, Target};
use crate::model::text::{TextFile, quoted};
use crate::model::{FileProblem, FormProblem, Location, RefName, Shallow};

/// At the end of a commit's line, before the ref that the commit was taken from.
pub const ORIGIN_COMMENT: &str = "# pinset: ";

/// No name, URL or ref is longer.
const MAX_TEXT_BYTES: usize = 1000;
const ENTRY_FIX: &str = "write `- REMOTE REF`, like `- oca refs/pull/306/head`";

pub struct Reader<'a> {
    pub file: &'a TextFile,
    pub host: &'a str,
    pub variables: &'a Variables,
    /// The folder of the file, if it is on this machine.
    pub folder: Option<&'a Path>,
    /// The `frozen.yaml` beside a `spec.yaml`.
    pub frozen: Option<&'a Node>,
}

/// The variables that a list needs, each with where it stands. Those in its shell commands may be
/// the shell's own.
pub fn variables_in(list: &Node) -> Vec<(String, usize)> {
    let parts = ["merges", "src", "remotes", "defaults", "target"].map(|key| list.get(key));
    let mut used = Vec::new();
    for node in parts.into_iter().flatten().flat_map(Node::texts) {
        let text = without_login(node.text().unwrap_or(""));
        used.extend(variables::names(&text).map(|name| (name.to_owned(), node.span.start)));
    }
    used
}

/// pinset has its own credential, and must not show another.
fn without_login(url: &str) -> Cow<'_, str> {
    let Some((scheme @ ("https" | "http"), rest)) = url.split_once("://") else {
        return url.into();
    };
    let server = rest.split('/').next().unwrap_or(rest);
    let login = server.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", rest.get(login..).unwrap_or(rest)).into()
}

impl Reader<'_> {
    pub fn name(&self, key: &Node) -> String {
        self.text(key).unwrap_or_else(|_| "?".into())
    }

    fn is_spec(&self) -> bool {
        super::is_spec(&self.file.path)
    }

    /// Where the list called `name` is built. ak gives a plain name a folder of its own choosing.
    pub fn folder_of(&self, name: &str) -> String {
        match name {
            _ if !self.is_spec() || name.starts_with("./") => name.into(),
            "odoo" => "src".into(),
            _ => format!("external-src/{name}"),
        }
    }

    pub fn list(&self, key: &Node, list: &Node) -> Result<Content, FileProblem> {
        self.require_variables(list)?;
        let (name, mut form, mut entries) = (self.name(key), Vec::new(), Vec::new());
        let folder = &self.folder_of(&name);
        match (list.get("merges"), list.get("src")) {
            (Some(merges), _) if matches!(*merges.value, Value::List(_)) => {
                for item in merges.items() {
                    if item.is_null() {
                        let message = "an entry is empty, which stops git-aggregator";
                        form.push(self.fault(item, message, "delete its dash"));
                        continue;
                    }
                    entries.push(self.entry(list, folder, item, &mut form)?);
                }
            }
            (Some(other), _) => {
                return Err(self.problem(other, "`merges` is not a list", ENTRY_FIX));
            }
            (None, Some(source)) => entries.push(self.short_form(source)?),
            (None, None) => {}
        }
        entries
            .iter_mut()
            .for_each(|entry| self.freeze(&name, entry));
        form.extend(self.clashing_names(list, &entries)?);
        let mut entries = entries.into_iter();
        let mut base = entries.next().ok_or_else(|| {
            let fix =
                "give it `remotes` and `merges`, with the base as the first merge; or delete it";
            self.problem(key, format!("{} has no `merges`", quoted(&name)), fix)
        })?;
        let target = self.target(list)?;
        base.is_looked_up = target.is_some() || list.get("merges").is_none();
        let is_qualified =
            |name: &RefName| name.as_str().starts_with("refs/") || name.pull().is_some();
        if base.is_looked_up && is_qualified(&base.reference) {
            form.push(FormProblem {
                pin: None,
                line: base.line,
                message: format!(
                    "with a target remote, git-aggregator cannot begin with {}",
                    base.reference
                ),
                fix: "begin with a branch, a tag or a commit".into(),
            });
        }
        form.extend(self.faults_besides_merges(list)?);
        form.sort_by_key(|problem| problem.line);
        Ok(Content {
            base,
            merges: entries.collect(),
            commands: self.commands(list, folder),
            target,
            form,
        })
    }

    /// git does not fetch into the branch that is being built, nor two histories into one branch.
    fn clashing_names(
        &self,
        list: &Node,
        entries: &[ListEntry],
    ) -> Result<Vec<FormProblem>, FileProblem> {
        let target = list
            .get("target")
            .map(|target| self.text(target))
            .transpose()?;
        let built = target
            .as_ref()
            .and_then(|text| text.split_whitespace().last());
        let (mut taken, mut faults) = (Vec::from_iter(built), Vec::new());
        for entry in entries {
            let Some(name) = entry.local_name.as_deref() else {
                continue;
            };
            if taken.contains(&name) {
                faults.push(FormProblem {
                    pin: None,
                    line: entry.line,
                    message: format!(
                        "git cannot fetch into {}, which the list uses already",
                        quoted(name)
                    ),
                    fix: "remove the colon and the name after it".into(),
                });
            }
            taken.push(name);
        }
        Ok(faults)
    }

    /// ak holds an entry at the commit that `frozen.yaml` has for its remote and ref.
    fn freeze(&self, list: &str, entry: &mut ListEntry) {
        let frozen = || {
            self.frozen?
                .get(list)?
                .get(&entry.remote)?
                .get(entry.reference.as_str())?
                .text()?
                .parse()
                .ok()
        };
        if let Some(commit) = frozen().filter(|_| !entry.reference.is_commit()) {
            entry.taken_from = Some(std::mem::replace(&mut entry.reference, commit));
        }
    }

    /// `None` unless it has a remote, which git-aggregator then clones. ak takes the first.
    fn target(&self, list: &Node) -> Result<Option<Target>, FileProblem> {
        let text = list
            .get("target")
            .map(|target| self.text(target))
            .transpose()?;
        let (url, branch) =
            match Vec::from_iter(text.iter().flat_map(|text| text.split_whitespace()))[..] {
                [remote, branch] => (self.remote(list, remote), branch),
                [] if self.is_spec() => {
                    let first = list
                        .get("remotes")
                        .and_then(|remotes| remotes.pairs().first());
                    (
                        first.map(|(_, url)| url).filter(|url| !url.is_null()),
                        "merged",
                    )
                }
                _ => (None, ""),
            };
        let target = |url: &Node| {
            Ok(Target {
                location: self.location(url, "")?,
                branch: branch.into(),
                line: self.file.line(list.get("target").unwrap_or(url).span.start),
                shallow: self.shallow(list.get("defaults"), None)?,
            })
        };
        url.map(target).transpose()
    }

    fn commands(&self, list: &Node, folder: &str) -> Vec<ShellCommand> {
        let command = |node: &Node| {
            let entry = |remote: &str, reference: &str| {
                let location = match self.remote(list, remote) {
                    Some(url) => self.location(url, folder).ok(),
                    None => Location::parse(&without_login(remote), self.host),
                };
                self.entry_at(node, node, remote.into(), location?, reference)
                    .ok()
            };
            let reader = CommandReader {
                folder,
                host: self.host,
                entry: &entry,
            };
            ShellCommand {
                text: self.as_written(node),
                line: self.file.line(node.span.start),
                steps: self.text(node).ok().and_then(|text| reader.steps(&text)),
            }
        };
        let commands = list
            .get("shell_command_after")
            .into_iter()
            .flat_map(Node::texts);
        commands.map(command).collect()
    }

    fn as_written(&self, node: &Node) -> String {
        variables::unmask(node.text().unwrap_or("").trim()).into()
    }

    fn require_variables(&self, list: &Node) -> Result<(), FileProblem> {
        let mut unset = variables_in(list);
        unset.retain(|(name, _)| self.variables.lacks(name));
        let Some(&(_, offset)) = unset.first() else {
            return Ok(());
        };
        let mut names = Vec::new();
        for (name, _) in &unset {
            let name = format!("${name:.100}");
            if names.len() < 5 && !names.contains(&name) {
                names.push(name);
            }
        }
        let verb = if names.len() == 1 { "is" } else { "are" };
        Err(self.file.problem(
            offset,
            format!("{} {verb} not set", names.join(", ")),
            "give the value under [lists.variables] in .github/pinset.toml; \
             the commands also read the environment and --env-file",
        ))
    }

    fn entry(
        &self,
        list: &Node,
        folder: &str,
        item: &Node,
        form: &mut Vec<FormProblem>,
    ) -> Result<ListEntry, FileProblem> {
        let (remote, reference, written_in) = match (item.get("remote"), item.get("ref")) {
            (Some(remote), Some(reference)) => {
                let name = self.text(reference)?;
                if is_misread(reference, &name) {
                    let message =
                        format!("git-aggregator reads the unquoted {name} as another name");
                    form.push(self.fault(reference, message, format!("write \"{name}\"")));
                }
                (self.text(remote)?, name, reference)
            }
            _ if item.text().is_none() => {
                let cause = "the entry lacks `remote` or `ref`";
                return Err(self.problem(item, cause, ENTRY_FIX));
            }
            _ => {
                let text = self.text(item)?;
                let [remote, reference] = text.split_whitespace().collect::<Vec<_>>()[..] else {
                    let cause = format!("{} is not a remote and a ref", quoted(&text));
                    return Err(self.problem(item, cause, ENTRY_FIX));
                };
                let clean = format!("{remote} {reference}");
                if text != clean {
                    let message = "git-aggregator takes only one plain space in an entry";
                    form.push(self.fault(item, message, format!("write `{clean}`")));
                }
                (remote.into(), reference.into(), item)
            }
        };
        let url = self.remote(list, &remote).ok_or_else(|| {
            let cause = format!("the remote {} is not under `remotes`", quoted(&remote));
            self.problem(item, cause, "correct its name, or add its URL there")
        })?;
        let fetch_all = list.get("fetch_all").map_or(&[][..], Node::items);
        let fetches_all = fetch_all.iter().flat_map(Node::text).any(|word| {
            word == remote || ["true", "yes", "on"].contains(&word.to_ascii_lowercase().as_str())
        });
        Ok(ListEntry {
            shallow: self.shallow(Some(item), list.get("defaults"))?,
            fetches_all,
            ..self.entry_at(
                item,
                written_in,
                remote,
                self.location(url, folder)?,
                &reference,
            )?
        })
    }

    /// `src: URL BRANCH [COMMIT]`, which Akretion's `spec.yaml` has for a folder that merges nothing.
    fn short_form(&self, source: &Node) -> Result<ListEntry, FileProblem> {
        let text = self.text(source)?;
        let (reference, branch) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [_, branch] => (branch, None),
            [_, branch, commit] => (commit, branch.parse().ok()),
            _ => {
                let fix = "write `src: URL BRANCH`, with a commit after it or not; or use `remotes` and `merges`";
                return Err(self.problem(source, "`src` is not a URL and a branch", fix));
            }
        };
        let entry = self.entry_at(
            source,
            source,
            "origin".into(),
            self.location(source, "")?,
            reference,
        )?;
        Ok(ListEntry {
            taken_from: branch.or(entry.taken_from.clone()),
            ..entry
        })
    }

    fn entry_at(
        &self,
        item: &Node,
        written_in: &Node,
        remote: String,
        location: Location,
        reference: &str,
    ) -> Result<ListEntry, FileProblem> {
        // `REF:NAME` also gives what it fetches a local name.
        let (reference, local_name) = reference.split_once(':').unwrap_or((reference, ""));
        let reference = reference.trim_start_matches('+');
        let reference: RefName = reference.parse().map_err(|error: crate::error::Error| {
            self.problem(written_in, error.cause, error.hint)
        })?;
        let reference_span = self.last_word(written_in);
        let comment = self
            .file
            .line_text(reference_span.start)
            .rsplit_once(ORIGIN_COMMENT);
        let taken_from = comment.and_then(|(_, origin)| origin.trim().parse().ok());
        Ok(ListEntry {
            location,
            taken_from: taken_from.filter(|_| reference.is_commit()),
            reference,
            line: self.file.line(item.span.start),
            shallow: None,
            fetches_all: false,
            is_looked_up: false,
            local_name: Some(local_name.into()).filter(|_| !local_name.is_empty()),
            remote,
            span: item.span.clone(),
            reference_span,
        })
    }

    pub fn remote<'n>(&self, list: &'n Node, name: &str) -> Option<&'n Node> {
        let mut remotes = list.get("remotes")?.pairs().iter();
        let found = remotes.find(|(key, _)| key.text() == Some(name));
        found.map(|(_, url)| url).filter(|url| !url.is_null())
    }

    /// The repository that the first word of `node` names. A relative path starts in `folder`.
    pub fn location(&self, node: &Node, folder: &str) -> Result<Location, FileProblem> {
        let text = self.text(node)?;
        let mut url = without_login(text.split_whitespace().next().unwrap_or(""));
        if url.starts_with("./") || url.starts_with("../") {
            let path = self
                .folder
                .unwrap_or(Path::new("/"))
                .join(folder)
                .join(&*url);
            url = format!("/{}", normalized(&path.to_string_lossy())).into();
        }
        Location::parse(&url, self.host).ok_or_else(|| {
            let fix = format!("write it like https://{}/OWNER/REPO.git", self.host);
            self.problem(
                node,
                format!("{} is not a repository's URL", quoted(&url)),
                fix,
            )
        })
    }

    /// An option that the entry has outranks the default, even if it is empty or false.
    pub fn shallow(
        &self,
        entry: Option<&Node>,
        defaults: Option<&Node>,
    ) -> Result<Option<Shallow>, FileProblem> {
        let option = |key| {
            let mut pairs = entry.into_iter().chain(defaults).flat_map(Node::pairs);
            let (_, value) = pairs.find(|(name, _)| name.text() == Some(key))?;
            value.is_truthy().then_some(value)
        };
        if option("shallow-since")
            .or(option("shallow-exclude"))
            .is_some()
        {
            return Ok(Some(Shallow::Otherwise));
        }
        let depth = option("depth").map(|depth| self.text(depth)).transpose()?;
        let depth = depth.filter(|depth| !["", "0", "false", "False"].contains(&depth.as_str()));
        Ok(depth.map(|depth| depth.parse().map_or(Shallow::Otherwise, Shallow::Depth)))
    }

    /// What stops git-aggregator although it has no part in the merges.
    fn faults_besides_merges(&self, list: &Node) -> Result<Vec<FormProblem>, FileProblem> {
        let remotes = list.get("remotes").into_iter().flat_map(Node::pairs);
        let empty = remotes.filter(|(_, url)| url.is_null());
        let mut faults: Vec<_> = empty
            .map(|(name, _)| self.fault(name, "a remote has no URL", "give it one, or delete it"))
            .collect();
        if let Some(target) = list.get("target") {
            match self.text(target)?.split_whitespace().collect::<Vec<_>>()[..] {
                [remote, _] if self.remote(list, remote).is_none() => {
                    let message = format!(
                        "the target's remote {} is not under `remotes`",
                        quoted(remote)
                    );
                    faults.push(self.fault(target, message, "correct its name"));
                }
                [branch] | [_, branch]
                    if branch == "HEAD" || branch.parse::<RefName>().is_err() =>
                {
                    let message = format!("git cannot name a branch {}", quoted(branch));
                    faults.push(self.fault(target, message, "choose another name"));
                }
                [_, _, _, ..] => {
                    let fix = "write `target: REMOTE BRANCH`";
                    faults.push(self.fault(target, "the target has more than two words", fix));
                }
                _ => {}
            }
        }
        Ok(faults)
    }

    /// With its variables expanded.
    fn text(&self, node: &Node) -> Result<String, FileProblem> {
        let written = node
            .text()
            .ok_or_else(|| self.problem(node, "this is not text", "write a name or a URL here"))?;
        let fits = |text: &str| text.len() <= MAX_TEXT_BYTES;
        let expanded = fits(written).then(|| self.variables.expand(written));
        let text = expanded.filter(|text| fits(text)).ok_or_else(|| {
            let cause = format!("this is longer than {MAX_TEXT_BYTES} bytes");
            self.problem(node, cause, "shorten it")
        })?;
        if text.contains("${") {
            Err(self.problem(
                node,
                "git-aggregator cannot expand this `${…}`",
                "write $NAME or ${NAME}, with no default",
            ))
        } else {
            Ok(text)
        }
    }

    /// Where the last word of a scalar stands, inside any quotation marks.
    fn last_word(&self, node: &Node) -> Range<usize> {
        let written = self.file.text.get(node.span.clone()).unwrap_or("");
        let written = written.trim_end().trim_end_matches(['"', '\'']);
        let word = written
            .rsplit([' ', '\t', '\n', '"', '\''])
            .next()
            .unwrap_or("");
        let start = node.span.start + written.len() - word.len();
        // The local name in `REF:NAME` stays. The colon of `${A:-B}` is refused before.
        start..start + word.split(':').next().unwrap_or(word).len()
    }

    fn problem(
        &self,
        node: &Node,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) -> FileProblem {
        self.file.problem(node.span.start, cause, fix)
    }

    fn fault(
        &self,
        node: &Node,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> FormProblem {
        FormProblem {
            pin: None,
            line: self.file.line(node.span.start),
            message: message.into(),
            fix: fix.into(),
        }
    }
}

/// Whether YAML makes a number or a boolean of it that is written otherwise: 16.10 becomes 16.1.
fn is_misread(node: &Node, name: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let changes = match name.split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            fraction.len() > 1 && fraction.ends_with('0')
                || whole.len() > 1 && whole.starts_with('0')
        }
        _ if name.len() > 1 && name.starts_with('0') => name.chars().all(|digit| digit.is_digit(8)),
        _ => ["yes", "no", "on", "off", "true", "false"].contains(&name),
    };
    changes
        && matches!(
            *node.value,
            Value::Text {
                is_quoted: false,
                ..
            }
        )
}
