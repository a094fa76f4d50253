//! What stops `git merge` in a work tree, although the trees themselves merge.

use memchr::memmem;

use super::{Doubt, MergeStep};
use crate::engine::{Engine, Merge};
use crate::error::Result;
use crate::git::{File, FileChange, Mode, TreePath};
use crate::model::CommitId;

/// What the plan calls such a fault.
pub const CHECKOUT_RULE: &str = "checkout";

/// The rule of a finding about a file that git converts when it checks it out.
pub const CONVERSION_RULE: &str = "conversion";

/// Linux's `NAME_MAX` and `PATH_MAX`, without the final NUL.
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 4095;

/// A file that cannot be written to a work tree.
pub struct Unwritable {
    pub path: String,
    why: &'static str,
}

impl Engine {
    /// The step that `merge_trees` gives, as it would go in the nightly's checkout.
    pub(super) fn as_in_checkout(
        &self,
        ours: CommitId,
        theirs: CommitId,
        bases: &[CommitId],
        merge_trees: impl FnOnce() -> Result<MergeStep>,
    ) -> Result<MergeStep> {
        let Some(&base) = bases.first().filter(|base| **base != theirs) else {
            return merge_trees();
        };
        let changes = &self.contract_from(theirs, base)?.changes;
        if let Some(Unwritable { path, why }) = self.unwritable(changes)? {
            return Ok(MergeStep {
                reason: Some(format!("git cannot check out `{path:.200}`: {why}")),
                ..MergeStep::unchanged(Merge::Refused, ours)
            });
        }
        let mut step = merge_trees()?;
        if step.merge.in_mix() {
            step.doubts.extend(self.seeming_edits(ours, changes)?);
        }
        Ok(step)
    }

    pub(in crate::engine) fn unwritable(
        &self,
        changes: &[FileChange],
    ) -> Result<Option<Unwritable>> {
        for FileChange { path, new, .. } in changes {
            let Some(file) = *new else { continue };
            let why = match bad_path(path, file.mode) {
                None if file.mode == Mode::Symlink => self.bad_link(file)?,
                why => why,
            };
            if let Some(why) = why {
                let path = path.to_string();
                return Ok(Some(Unwritable { path, why }));
            }
        }
        Ok(None)
    }

    fn bad_link(&self, link: File) -> Result<Option<&'static str>> {
        let content = self.objects.content(link)?;
        let target = content.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(match target.len() {
            0 => Some("it is a link to nothing"),
            1..=MAX_PATH_BYTES => None,
            _ => Some("its target is too long for a link"),
        })
    }

    /// A file that `git add` would store otherwise looks edited whenever git reads it again, and git
    /// will not merge over an edit. Whether it reads it again depends on the checkout's timestamps.
    fn seeming_edits(&self, ours: CommitId, changes: &[FileChange]) -> Result<Vec<Doubt>> {
        let tree = self.objects.tree_of(ours)?;
        let paths: Vec<_> = changes.iter().map(|change| &change.path).collect();
        let mut doubts = Vec::new();
        for (path, attributes) in paths.iter().zip(self.attributes_of(tree, &paths)?) {
            if (attributes.always_text || attributes.ident)
                && let Some(file) = self.objects.file(tree, path)?
                && file.is_regular()
            {
                let content = self.objects.content(file)?;
                let why = if attributes.always_text && memmem::find(&content, b"\r\n").is_some() {
                    "it is stored with CRLF under a `text` attribute, so git may take it for \
                     edited and refuse to merge"
                } else if attributes.ident && has_expanded_id(&content) {
                    "it is stored with an expanded `$Id$` under `ident`, so git may take it for \
                     edited and refuse to merge"
                } else {
                    continue;
                };
                let path = path.to_string();
                doubts.push(Doubt { path, why });
            }
        }
        Ok(doubts)
    }
}

fn has_expanded_id(content: &[u8]) -> bool {
    memmem::find_iter(content, b"$Id:").any(|start| {
        let mut line = content[start + 1..]
            .iter()
            .take_while(|&&byte| byte != b'\n');
        line.any(|&byte| byte == b'$')
    })
}

/// git keeps out, on every system, the names that NTFS would take for its own files.
fn bad_path(path: &TreePath, mode: Mode) -> Option<&'static str> {
    let is_link = mode == Mode::Symlink;
    let is_reserved = |name: &[u8]| {
        let mut parts = name.split(|&byte| byte == b'\\').map(as_on_ntfs);
        parts.any(|part| {
            matches!(&part[..], b".git" | b"git~1") || (is_link && is_gitmodules(&part))
        })
    };
    if path.0.len() > MAX_PATH_BYTES || path.components().any(|name| name.len() > MAX_NAME_BYTES) {
        Some("its name is too long for a file system")
    } else if path
        .components()
        .any(|name| matches!(name, b"" | b"." | b"..") || is_reserved(name))
    {
        Some("git reserves that name")
    } else {
        None
    }
}

/// NTFS ignores case, a stream's name, and final dots and spaces.
fn as_on_ntfs(name: &[u8]) -> Vec<u8> {
    let stem = name.split(|&byte| byte == b':').next().unwrap_or_default();
    let mut stem = stem.to_ascii_lowercase();
    while stem.pop_if(|byte| b". ".contains(byte)).is_some() {}
    stem
}

/// With the short names that NTFS may give it: `gitmod~1` to `~4`, and then ones from its hash.
fn is_gitmodules(name: &[u8]) -> bool {
    let mut halves = name.splitn(2, |&byte| byte == b'~');
    match (halves.next(), halves.next()) {
        (Some(b"gitmod"), Some([b'1'..=b'4'])) => true,
        (Some(start), Some([b'1'..=b'9', digits @ ..])) => {
            name.len() == 8 && b"gi7eba".starts_with(start) && digits.iter().all(u8::is_ascii_digit)
        }
        _ => name == b".gitmodules",
    }
}
