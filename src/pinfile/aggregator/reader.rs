//! One folder's YAML as a list.

use std::borrow::Cow;
use std::ops::Range;

use super::variables::{self, Variables};
use super::yaml::{Node, Value};
use super::{Content, ListEntry};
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

    pub fn list(&self, key: &Node, list: &Node) -> Result<Content, FileProblem> {
        self.require_variables(list)?;
        let mut form = Vec::new();
        let mut entries = Vec::new();
        let mut shallow = None;
        match (list.get("merges"), list.get("src")) {
            (Some(merges), _) if matches!(*merges.value, Value::List(_)) => {
                for item in merges.items() {
                    if item.is_null() {
                        let message = "an entry is empty, which stops git-aggregator";
                        form.push(self.fault(item, message, "delete its dash"));
                        continue;
                    }
                    entries.push(self.entry(list, item, &mut form)?);
                    let own = self.shallow(item, list.get("defaults"))?;
                    shallow = shallow.into_iter().chain(own).min();
                }
            }
            (Some(other), _) => {
                return Err(self.problem(other, "`merges` is not a list", ENTRY_FIX));
            }
            (None, Some(source)) => entries.push(self.short_form(source)?),
            (None, None) => {}
        }
        let mut entries = entries.into_iter();
        let base = entries.next().ok_or_else(|| {
            let fix =
                "give it `remotes` and `merges`, with the base as the first merge; or delete it";
            let cause = format!("{} has no `merges`", quoted(&self.name(key)));
            self.problem(key, cause, fix)
        })?;
        form.extend(self.faults_besides_merges(list)?);
        form.sort_by_key(|problem| problem.line);
        let commands = list
            .get("shell_command_after")
            .into_iter()
            .flat_map(Node::texts);
        Ok(Content {
            base,
            merges: entries.collect(),
            commands: commands.filter_map(Node::text).map(Into::into).collect(),
            shallow,
            form,
        })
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
        self.entry_at(item, written_in, remote, self.location(url)?, &reference)
    }

    /// `src: URL BRANCH`, which Akretion's `spec.yaml` has for a folder that merges nothing.
    fn short_form(&self, source: &Node) -> Result<ListEntry, FileProblem> {
        let text = self.text(source)?;
        let [_, reference] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            let fix = "write `src: URL BRANCH`, or use `remotes` and `merges`";
            return Err(self.problem(source, "`src` is not a URL and a branch", fix));
        };
        self.entry_at(
            source,
            source,
            "URL".into(),
            self.location(source)?,
            reference,
        )
    }

    fn entry_at(
        &self,
        item: &Node,
        written_in: &Node,
        remote: String,
        location: Location,
        reference: &str,
    ) -> Result<ListEntry, FileProblem> {
        let reference: RefName = (reference.parse()).map_err(|error: crate::error::Error| {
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
            remote,
            span: item.span.clone(),
            reference_span,
        })
    }

    fn remote<'n>(&self, list: &'n Node, name: &str) -> Option<&'n Node> {
        let mut remotes = list.get("remotes")?.pairs().iter();
        let found = remotes.find(|(key, _)| key.text() == Some(name));
        found.map(|(_, url)| url).filter(|url| !url.is_null())
    }

    /// The repository that the first word of `node` names.
    pub fn location(&self, node: &Node) -> Result<Location, FileProblem> {
        let text = self.text(node)?;
        let url = without_login(text.split_whitespace().next().unwrap_or(""));
        Location::parse(&url, self.host).ok_or_else(|| {
            let fix = format!("write it like https://{}/OWNER/REPO.git", self.host);
            self.problem(
                node,
                format!("{} is not a repository's URL", quoted(&url)),
                fix,
            )
        })
    }

    fn shallow(
        &self,
        item: &Node,
        defaults: Option<&Node>,
    ) -> Result<Option<Shallow>, FileProblem> {
        let option = |key| item.get(key).or_else(|| defaults?.get(key));
        if option("shallow-since")
            .or(option("shallow-exclude"))
            .is_some()
        {
            return Ok(Some(Shallow::Otherwise));
        }
        let depth = option("depth").map(|depth| self.text(depth)).transpose()?;
        let depth = depth.filter(|depth| !["", "0"].contains(&depth.as_str()));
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
        match text.contains("${") {
            false => Ok(text),
            true => Err(self.problem(
                node,
                "git-aggregator cannot expand this `${…}`",
                "write $NAME or ${NAME}, with no default",
            )),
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
        let end = node.span.start + written.len();
        end - word.len()..end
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
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let changes = match name.split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            fraction.len() > 1 && fraction.ends_with('0')
                || whole.len() > 1 && whole.starts_with('0')
        }
        _ if name.len() > 1 && name.starts_with('0') => name.chars().all(|it| it.is_digit(8)),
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
