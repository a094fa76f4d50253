//! Edits that touch only an entry's own text. Each is read back, and refused unless it changed that
//! one entry and nothing else, as it would not where an anchor shares the entry with another list.

use std::ops::Range;

use super::reader::ORIGIN_COMMENT;
use super::yaml::Node;
use super::{List, ListEntry, ListFile};
use crate::error::{Error, Result};
use crate::model::{CommitId, Location, RefName};

impl ListFile {
    pub fn bytes(&self) -> Vec<u8> {
        self.source.encode(&self.source.text)
    }

    /// Removes one of the merges of the list called `list`.
    pub fn drop_entry(&mut self, list: &str, entry: &ListEntry) -> Result<()> {
        let mut expected = self.lists.clone();
        for content in contents(&mut expected, list) {
            content.merges.retain(|other| other.span != entry.span);
        }
        let lines = self
            .own_lines(entry)
            .map(|lines| self.comment_above(lines.start)..lines.end);
        let cut = lines.or_else(|| self.with_comma(entry));
        let edits = Vec::from_iter(cut.map(|cut| (cut, String::new())));
        let by_hand = format!("remove `{} {}` from {list}", entry.remote, entry.reference);
        self.apply(&edits, &expected, entry, by_hand)
    }

    /// Adds an entry after `after` in `list`, and a remote for it if the list has none. Gives the entry.
    pub fn add_entry(
        &mut self,
        list: &List,
        after: &ListEntry,
        location: Location,
        reference: RefName,
    ) -> Result<ListEntry> {
        let (reader, mut edits) = (self.reader(), Vec::new());
        let remotes = list.node.get("remotes").map_or(&[][..], Node::pairs);
        let known = remotes.iter().find(|(_, url)| {
            reader
                .location(url, &list.name)
                .is_ok_and(|known| known == location)
        });
        let remote = match known.and_then(|(name, _)| name.text()) {
            Some(name) => name.to_owned(),
            None => {
                let mut name = location.repo.owner().to_ascii_lowercase();
                while reader.remote(&list.node, &name).is_some() {
                    name.push('2');
                }
                let pair = format!("{name}: https://{}/{}.git", self.host, location.repo);
                edits.extend(
                    remotes
                        .last()
                        .map(|(key, url)| self.after(key.span.start..url.span.end, &pair)),
                );
                name
            }
        };
        let written = format!("{remote} {reference}");
        edits.push(self.after(after.span.clone(), &written));
        edits.sort_by_key(|(span, _)| span.start);

        let fetches_all = list
            .content
            .iter()
            .flat_map(|content| content.entries())
            .any(|other| other.remote == remote && other.fetches_all);
        let shallow = reader.shallow(None, list.node.get("defaults"))?;
        let entry = ListEntry {
            location,
            reference,
            remote,
            shallow,
            fetches_all,
            taken_from: None,
            is_looked_up: false,
            local_name: None,
            ..after.clone()
        };
        let mut expected = self.lists.clone();
        for content in contents(&mut expected, &list.name) {
            let place = content
                .merges
                .iter()
                .position(|other| other.span == after.span);
            content
                .merges
                .insert(place.map_or(0, |place| place + 1), entry.clone());
        }
        let by_hand = format!("add `- {written}` to {}", list.name);
        self.apply(&edits, &expected, after, by_hand)
            .map(|()| entry)
    }

    /// The edit that puts `item` after the one at `span`: on a line like its own, or after a comma.
    fn after(&self, span: Range<usize>, item: &str) -> (Range<usize>, String) {
        let text = &self.source.text;
        let before = text.get(..span.start).unwrap_or("");
        let indent = before.rsplit('\n').next().unwrap_or("");
        let rest = self.rest_of_line(span.end);
        let is_alone = ["", "-"].contains(&indent.trim())
            && rest.trim().chars().next().is_none_or(|next| next == '#');
        if !is_alone {
            return (span.end..span.end, format!(", {item}"));
        }
        let end = span.end + rest.trim_end_matches(['\r', '\n']).len();
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        (end..end, format!("{line_end}{indent}{item}"))
    }

    /// Where the comment begins that stands directly above the line at `start`, in its dash's
    /// column. One that goes on from an earlier line, or from an entry that has been commented out,
    /// is no part of it.
    fn comment_above(&self, start: usize) -> usize {
        let (above, rest) = self.source.text.split_at_checked(start).unwrap_or_default();
        let indent = rest.split('-').next().unwrap_or("");
        let is_comment = |line: &&str| {
            let words = line
                .strip_prefix(indent)
                .and_then(|line| line.strip_prefix('#'));
            words.is_some_and(|words| {
                !words.starts_with("  ") && !words.trim_start().starts_with("- ")
            })
        };
        let lines = above.split_inclusive('\n').rev();
        start - lines.take_while(is_comment).map(str::len).sum::<usize>()
    }

    /// Holds an entry of the list called `list` at `commit`. Where the entry ends its line, a
    /// comment there keeps the ref that it came from. False if the entry loses that ref.
    pub fn fix_entry(&mut self, list: &str, entry: &ListEntry, commit: CommitId) -> Result<bool> {
        let reference: RefName = commit.to_string().parse()?;
        let mut edits = vec![(entry.reference_span.clone(), reference.to_string())];
        let mut taken_from = entry.taken_from.clone();
        let mut lists = self.lists.iter().filter(|known| known.name == list);
        if entry.fixed_at().is_none() && lists.any(|known| known.node.get("merges").is_none()) {
            // `src: URL BRANCH` keeps its branch.
            let end = entry.reference_span.end;
            edits = vec![(end..end, format!(" {reference}"))];
            taken_from = Some(entry.reference.clone());
        } else if entry.fixed_at().is_none() && self.own_lines(entry).is_some() {
            let rest = self.rest_of_line(entry.reference_span.end).trim_end();
            let end = entry.reference_span.end + rest.len();
            edits.push((end..end, format!(" {ORIGIN_COMMENT}{}", entry.reference)));
            taken_from = Some(entry.reference.clone());
        }
        let mut expected = self.lists.clone();
        for content in contents(&mut expected, list) {
            let entries = std::iter::once(&mut content.base).chain(&mut content.merges);
            for same in entries.filter(|other| other.span == entry.span) {
                (same.reference, same.taken_from) = (reference.clone(), taken_from.clone());
            }
        }
        let by_hand = format!(
            "in {list}, write `- {} {commit}` in its place",
            entry.remote
        );
        self.apply(&edits, &expected, entry, by_hand)?;
        Ok(taken_from.is_some() || entry.origin().is_none())
    }

    /// `edits` are in the order of the text.
    fn apply(
        &mut self,
        edits: &[(Range<usize>, String)],
        expected: &[List],
        entry: &ListEntry,
        by_hand: String,
    ) -> Result<()> {
        let (old, mut text, mut done) = (&self.source.text, String::new(), 0);
        for (span, new) in edits {
            text.extend([old.get(done..span.start).unwrap_or(""), new]);
            done = span.end;
        }
        text += old.get(done..).unwrap_or("");
        let bytes = self.source.encode(&text);
        let is_expected =
            |file: &Self| {
                file.lists.len() == expected.len()
                    && file.lists.iter().zip(expected).all(|(now, wanted)| {
                        now.name == wanted.name && now.means_the_same_as(wanted)
                    })
            };
        let edited = Self::parse_in(
            self.surroundings.clone(),
            self.path(),
            &bytes,
            &self.host,
            &self.variables,
        )
        .ok();
        *self = edited.filter(is_expected).ok_or_else(|| {
            let cause = "this entry cannot be edited alone: an anchor shares it, \
                         or its layout is unusual. Nothing was written";
            Error::from(self.problem(entry, cause.into(), by_hand))
        })?;
        Ok(())
    }

    /// The whole lines of an entry that has them to itself, from its dash to its comment.
    fn own_lines(&self, entry: &ListEntry) -> Option<Range<usize>> {
        let text = &self.source.text;
        let before = text.get(..entry.span.start)?.trim_end().strip_suffix('-')?;
        let before = before.trim_end_matches(' ');
        let rest = self.rest_of_line(entry.span.end);
        let is_alone =
            before.ends_with('\n') && rest.trim().chars().next().is_none_or(|c| c == '#');
        is_alone.then(|| before.len()..entry.span.end + rest.len())
    }

    /// An entry in `[…]`, with the comma before it. The base always comes before a merge.
    fn with_comma(&self, entry: &ListEntry) -> Option<Range<usize>> {
        let text = &self.source.text;
        let (before, after) = (text.get(..entry.span.start)?, text.get(entry.span.end..)?);
        if let Some(before) = before.trim_end().strip_suffix(',') {
            return Some(before.len()..entry.span.end);
        }
        // A comment stands between the two, so the comma after it goes, if there is one.
        let after = after.strip_prefix(',').unwrap_or(after);
        Some(entry.span.start..text.len() - after.len())
    }

    /// With its line end.
    fn rest_of_line(&self, offset: usize) -> &str {
        let rest = self.source.text.get(offset..).unwrap_or("");
        rest.split_inclusive('\n').next().unwrap_or("")
    }
}

fn contents<'a>(lists: &'a mut [List], name: &str) -> impl Iterator<Item = &'a mut super::Content> {
    let named = lists.iter_mut().filter(move |list| list.name == name);
    named.filter_map(|list| list.content.as_mut().ok())
}
