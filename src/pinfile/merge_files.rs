//! Merging two edits of the pin file's text: the list pin by pin, and the rest line by line.

use super::merge::pick;
use super::{PinFile, diff, merge};
use crate::error::{Error, Result};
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
    let texts = (pins.iter())
        .map(|pin| entry_text(pin, &base, &ours, &theirs))
        .collect::<Result<Vec<_>>>()?;

    let mut merged = ours.file.clone();
    merged.become_text(&merge_surroundings(base.file, ours.file, theirs.file)?)?;
    merged.splice(merged.list.clone(), ours.text(ours.file.list.clone()))?;

    let changes = diff(&ours.pins, &pins);
    for (index, pin) in ours.pins.iter().enumerate().rev() {
        let leaves = (changes.iter()).any(|change| {
            change.before.as_ref() == Some(pin) && (change.moved || change.after.is_none())
        });
        if leaves {
            merged.remove(index)?;
        }
    }
    for (index, (pin, text)) in pins.iter().zip(texts).enumerate() {
        let present = (merged.entries.get(index))
            .filter(|entry| entry.link.repo == pin.repo && entry.link.number == pin.number);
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
    let [base, ours, theirs] = texts.each_ref().map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    // Unlike the rest of git2, `merge_file` does not start libgit2, and fails if nothing else has.
    drop(git2::Buf::new());
    let merged = git2::merge_file(&base, &ours, &theirs, None).map_err(Error::bug)?;
    if merged.is_automergeable() {
        Ok(String::from_utf8_lossy(merged.content()).into_owned())
    } else {
        Err(by_hand("both sides changed the same lines outside \"prs\""))
    }
}
