//! Reading the pin file.

use std::ops::Range;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::json;
use super::link::{PullLink, entry_url};
use crate::model::text::{TextFile, quoted};
use crate::model::{
    CommitId, FileProblem, FormProblem, Pin, PinSet, PinSource, PrNumber, RepoName,
};

pub const MAX_PINS: usize = 500;

const EXAMPLE: &str = r#"{"prs": []}"#;
const ENTRY_FIX: &str = r#"write "URL", or {"url": "URL", "required": false}"#;

/// A pin file whose short commit ids, if it has any, are not yet looked up.
#[derive(Debug, Clone)]
pub struct PinFile {
    pub(super) source: TextFile,
    pub(super) host: String,
    pub(super) entries: Vec<PinFileEntry>,
    /// Where the list stands in the text, with its brackets.
    pub(super) list: Range<usize>,
    form: Vec<FormProblem>,
}

#[derive(Debug, Clone)]
pub(super) struct PinFileEntry {
    /// Its commit is always there.
    pub link: PullLink,
    pub required: bool,
    /// The whole entry in the text.
    pub span: Range<usize>,
    /// Its URL in the text, with the quotation marks.
    pub url_span: Range<usize>,
    url: String,
}

impl PinFileEntry {
    pub fn digits(&self) -> &str {
        self.link.commit.as_deref().unwrap_or("")
    }
}

impl PinFile {
    /// `host` is where the entries' URLs must point.
    pub fn parse(path: &str, bytes: &[u8], host: &str) -> Result<Self, FileProblem> {
        let source = TextFile::decode(path, bytes)?;
        super::Format::of(path, bytes).require_pr_set(path)?;
        let json::Document { root, form } = json::parse(&source, EXAMPLE)?;
        json::refuse_misspelling(&source, &root, "prs")?;
        let fix = format!("write it like {EXAMPLE}");
        let list = match json::field(&source, &root, "prs")? {
            Some(Value::Array(list)) => list,
            Some(other) => return Err(json::wrong_type(&source, other, "\"prs\"", "a list", &fix)),
            None => return Err(source.problem(root.start(), "there is no \"prs\" list", fix)),
        };
        if let Some(extra) = list.elements.get(MAX_PINS) {
            let cause = format!(
                "the set has {} pins; the limit is {MAX_PINS}",
                list.elements.len()
            );
            let fix = "drop pins, or gather several into one pull request";
            return Err(source.problem(extra.start(), cause, fix));
        }
        let entries = list
            .elements
            .iter()
            .map(|value| read_entry(&source, value, host))
            .collect::<Result<_, _>>()?;
        let list = list.start()..list.end();
        Ok(Self {
            source,
            host: host.into(),
            entries,
            list,
            form,
        })
    }

    /// The abbreviated commit ids, each with the pull request to look for it in.
    pub fn short_ids(&self) -> Vec<(RepoName, PrNumber, String)> {
        self.entries
            .iter()
            .filter(|entry| entry.digits().len() < 40)
            .map(|entry| {
                let PullLink { repo, number, .. } = &entry.link;
                (repo.clone(), *number, entry.digits().into())
            })
            .collect()
    }

    /// `lookup` gives the one commit that an abbreviated id stands for.
    pub fn resolve(
        &self,
        lookup: impl Fn(&str) -> Option<CommitId>,
    ) -> Result<PinSet, FileProblem> {
        let mut set = PinSet {
            path: self.source.path.clone(),
            pins: Vec::new(),
            form: self.form.clone(),
        };
        for entry in &self.entries {
            let digits = entry.digits();
            let Some(commit) = digits.parse().ok().or_else(|| lookup(digits)) else {
                return Err(self.source.problem(
                    entry.url_span.start,
                    format!(
                        "the short id {digits} of {} names no commit that pinset can see, or several",
                        entry.link.name()
                    ),
                    "write all 40 digits of the commit",
                ));
            };
            let pin = Pin {
                repo: entry.link.repo.clone(),
                source: PinSource::Pull(entry.link.number),
                commit,
                follows: false,
                required: entry.required,
                line: self.source.line(entry.url_span.start),
                has_namesake: false,
            };
            let clean = entry_url(&self.host, &pin.repo, entry.link.number, commit);
            if entry.url.strip_suffix('/').unwrap_or(&entry.url) != clean {
                set.form.push(FormProblem {
                    pin: Some(pin.name()),
                    line: pin.line,
                    message: format!("the URL {}", how_it_differs(entry)),
                    fix: format!("write \"{clean}\""),
                });
            }
            set.pins.push(pin);
        }
        set.form.sort_by_key(|problem| problem.line);
        Ok(set)
    }
}

fn read_entry(file: &TextFile, value: &Value, host: &str) -> Result<PinFileEntry, FileProblem> {
    let (url, required) = match value {
        Value::Object(object) => {
            json::refuse_misspelling(file, object, "url")?;
            json::refuse_misspelling(file, object, "required")?;
            let required = match json::field(file, object, "required")? {
                None => true,
                Some(Value::BooleanLit(flag)) => flag.value,
                Some(other) => {
                    let (wanted, fix) = ("true or false", "write it without quotation marks");
                    return Err(json::wrong_type(file, other, "\"required\"", wanted, fix));
                }
            };
            let url = json::field(file, object, "url")?.ok_or_else(|| {
                file.problem(value.start(), "the entry has no \"url\"", ENTRY_FIX)
            })?;
            (url, required)
        }
        other => (other, true),
    };
    let Value::StringLit(url) = url else {
        return Err(json::wrong_type(file, url, "an entry", "a URL", ENTRY_FIX));
    };
    let link = PullLink::parse(&url.value, host)
        .map_err(|error| file.problem(url.start(), error.cause, error.hint))?;
    if link.commit.is_none() {
        let wanted = entry_url(host, &link.repo, link.number, "COMMIT");
        return Err(file.problem(
            url.start(),
            format!("{} names a pull request but no commit", quoted(&url.value)),
            format!("write \"{wanted}\" with the commit that you reviewed, or delete the entry and use `pinset add`"),
        ));
    }
    Ok(PinFileEntry {
        link,
        required,
        span: value.start()..value.end(),
        url_span: url.start()..url.end(),
        url: url.value.to_string(),
    })
}

fn how_it_differs(entry: &PinFileEntry) -> String {
    let url = &entry.url;
    let address = url.split(['?', '#']).next().unwrap_or(url);
    let differences = [
        (url.trim() != url, "has white space around it"),
        (!address.contains("/commits/"), "does not use /commits/"),
        (entry.digits().len() < 40, "has a short commit id"),
        (!address.contains(entry.digits()), "has upper-case digits"),
        (address != url, "goes on after the commit"),
    ];
    let found: Vec<_> = differences
        .iter()
        .filter_map(|(applies, words)| applies.then_some(*words))
        .collect();
    if found.is_empty() {
        "is not in its exact form".into()
    } else {
        found.join(", and ")
    }
}
