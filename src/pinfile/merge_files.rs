//! Merging two edits of the pin file's text: the list pin by pin, and the rest line by line.

use super::merge::pick;
use super::{PinFile, diff, merge};
use crate::error::{Error, Result};
use crate::model::text::TextFile;
use crate::model::{CommitId, Pin};

/// One version of the file, with its short ids looked up.
struct Version<'a> {
    file: &'a PinFile,
    pins: Vec<Pin>,
}

/// An entry's text in three parts, so that a repin and an edit of its other keys don't collide.
struct EntryText<'a> {
    around_url: (&'a str, &'a str),
    url: &'a str,
    commit: CommitId,
}

/// `ours`, with the edits that `theirs` made to `base`. There is no base if both created the file.
pub fn merge_files(
    base: Option<&PinFile>,
    ours: &PinFile,
    theirs: &PinFile,
    lookup: impl Fn(&str) -> Option<CommitId>,
) -> Result<PinFile> {
    let base = match base {
        Some(base) => base,
        None => &empty_base(ours, theirs)?,
    };
    let [base, ours, theirs] = [base, ours, theirs].map(|file| {
        let set = file.resolve(&lookup);
        set.map(|set| Version {
            file,
            pins: set.pins,
        })
    });
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let pins = merge(&base.pins, &ours.pins, &theirs.pins)?;
    let texts = pins
        .iter()
        .map(|pin| entry_text(pin, &base, &ours, &theirs))
        .collect::<Result<Vec<_>>>()?;

    let mut merged = ours.file.clone();
    merged.become_text(&merge_surroundings(base.file, ours.file, theirs.file)?)?;
    merged.splice(merged.list.clone(), ours.text(ours.file.list.clone()))?;

    let changes = diff(&ours.pins, &pins);
    for (index, pin) in ours.pins.iter().enumerate().rev() {
        let leaves = changes.iter().any(|change| {
            change.before.as_ref() == Some(pin) && (change.moved || change.after.is_none())
        });
        if leaves {
            merged.remove(index)?;
        }
    }
    for (index, (pin, text)) in pins.iter().zip(texts).enumerate() {
        let present = merged
            .entries
            .get(index)
            .filter(|entry| pin.is_of(&entry.link.repo, entry.link.number));
        match present.map(|entry| entry.span.clone()) {
            Some(span) if merged.source.text.get(span.clone()) == Some(&text) => {}
            Some(span) => merged.splice(span, &text)?,
            None => merged.insert_text(index, text)?,
        }
    }
    if diff(&merged.resolve(&lookup)?.pins, &pins).is_empty() {
        Ok(merged)
    } else {
        // Only entries that repeat one pull request cannot be told apart above.
        Err(by_hand("a pull request is listed twice"))
    }
}

fn empty_base(ours: &PinFile, theirs: &PinFile) -> Result<PinFile> {
    if surroundings(ours) != surroundings(theirs) {
        return Err(by_hand(
            "both sides created the file, with different text outside \"prs\"",
        ));
    }
    let mut base = ours.clone();
    base.become_text(&surroundings(ours))?;
    Ok(base)
}

fn by_hand(reason: &str) -> Error {
    Error::input(
        format!("the edits cannot be combined: {reason}"),
        "decide that yourself, by rebasing one edit onto the other",
    )
}

impl Version<'_> {
    fn text(&self, span: std::ops::Range<usize>) -> &str {
        self.file.source.text.get(span).unwrap_or("")
    }

    fn entry(&self, pin: &Pin) -> Option<EntryText<'_>> {
        let mut pairs = self.file.entries.iter().zip(&self.pins);
        let (entry, own) = pairs.find(|(_, own)| own.same_pr(pin))?;
        Some(EntryText {
            around_url: (
                self.text(entry.span.start..entry.url_span.start),
                self.text(entry.url_span.end..entry.span.end),
            ),
            url: self.text(entry.url_span.clone()),
            commit: own.commit,
        })
    }
}

fn entry_text(pin: &Pin, base: &Version, ours: &Version, theirs: &Version) -> Result<String> {
    let ((before, after), url) = match (base.entry(pin), ours.entry(pin), theirs.entry(pin)) {
        (Some(base), Some(ours), Some(theirs)) => {
            let around = pick(Some(base.around_url), ours.around_url, theirs.around_url)
                .ok_or_else(|| by_hand(&format!("both sides rewrote the entry {}", pin.name())))?;
            let take_theirs =
                theirs.commit == pin.commit && (ours.commit != pin.commit || ours.url == base.url);
            (around, if take_theirs { theirs.url } else { ours.url })
        }
        (_, Some(entry), _) | (_, _, Some(entry)) => (entry.around_url, entry.url),
        _ => return Err(Error::bug("a merged pin is on neither side")),
    };
    Ok([before, url, after].concat())
}

/// Everything but the list, which is left empty.
fn surroundings(file: &PinFile) -> String {
    let mut text = file.source.text.clone();
    text.replace_range(file.list.clone(), "[]");
    text
}

fn merge_surroundings(base: &PinFile, ours: &PinFile, theirs: &PinFile) -> Result<String> {
    let texts = [base, ours, theirs].map(surroundings);
    let merged = merge_lines(texts.each_ref().map(String::as_bytes))?;
    if merged.is_automergeable() {
        Ok(String::from_utf8_lossy(merged.content()).into_owned())
    } else {
        Err(by_hand("both sides changed the same lines outside \"prs\""))
    }
}

/// Merges the base, our side and their side line by line.
fn merge_lines(sides: [&[u8]; 3]) -> Result<git2::MergeFileResult> {
    let [base, ours, theirs] = sides.map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text);
        input
    });
    let mut options = git2::MergeFileOptions::new();
    options.style_diff3(true).ancestor_label("base");
    options.our_label("ours").their_label("theirs");
    // Unlike the rest of git2, `merge_file` does not start libgit2, and fails if nothing else has.
    drop(git2::Buf::new());
    git2::merge_file(&base, &ours, &theirs, Some(&mut options)).map_err(Error::bug)
}

/// The file to leave after a refusal, given the base, our side and their side. It always has
/// conflict markers, so that it cannot be committed unnoticed with one side's edit missing.
pub fn mark_conflict(sides: [&[u8]; 3]) -> Vec<u8> {
    let decoded = sides.map(|bytes| TextFile::decode("", bytes).ok());
    let texts = [0, 1, 2].map(|side| match &decoded[side] {
        Some(file) => file.text.as_bytes(),
        None => sides[side],
    });
    let marked = match merge_lines(texts) {
        Ok(merged) if !merged.is_automergeable() && !texts.concat().contains(&0) => {
            merged.content().to_vec()
        }
        _ => mark_all_differences(texts),
    };
    match (&decoded[1], str::from_utf8(&marked)) {
        (Some(ours), Ok(text)) => ours.encode(text),
        _ => marked,
    }
}

/// One hunk from the first line that differs to the last, for edits that git would combine.
fn mark_all_differences(sides: [&[u8]; 3]) -> Vec<u8> {
    let [base, ours, theirs] = sides.map(|text| {
        text.split_inclusive(|&byte| byte == b'\n')
            .collect::<Vec<_>>()
    });
    let (mut base, mut ours, mut theirs) = (&base[..], &ours[..], &theirs[..]);
    let (mut marked, mut after) = (Vec::new(), Vec::new());
    while let ([a, x @ ..], [b, y @ ..], [c, z @ ..]) = (base, ours, theirs)
        && (a == b && b == c && a.ends_with(b"\n"))
    {
        marked.extend_from_slice(a);
        (base, ours, theirs) = (x, y, z);
    }
    while let ([x @ .., a], [y @ .., b], [z @ .., c]) = (base, ours, theirs)
        && (a == b && b == c)
    {
        after.push(*a);
        (base, ours, theirs) = (x, y, z);
    }
    for (marker, lines) in [
        ("<<<<<<< ours\n", ours),
        ("||||||| base\n", base),
        ("=======\n", theirs),
        (">>>>>>> theirs\n", &[]),
    ] {
        marked.extend(marker.bytes().chain(lines.concat()));
        if !marked.ends_with(b"\n") {
            marked.push(b'\n');
        }
    }
    marked.extend(after.into_iter().rev().flatten());
    marked
}
