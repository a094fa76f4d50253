//! Whether work that upstream once took is still there. Ancestry cannot tell: a commit that was
//! backed out stays in the history.

use std::collections::HashSet;

use crate::engine::Engine;
use crate::error::Result;
use crate::git::File;
use crate::model::CommitId;

/// A shorter line, such as a closing bracket, stands in too many files to show that code moved.
const MIN_MOVED_LINE: usize = 12;

impl Engine {
    /// A pin that moved on after its squash may hold work that upstream never had.
    pub fn could_be_squash_of(&self, squash: CommitId, pin: CommitId) -> Result<bool> {
        Ok(self.objects.commit(pin)?.time <= self.objects.commit(squash)?.time)
    }

    /// Whether `tag` has at least half of what the upstream commit `landing` did to its first
    /// parent. A revert undoes all of it, while later work rewrites or moves a part.
    pub fn still_has(&self, landing: CommitId, tag: CommitId) -> Result<bool> {
        let objects = &self.objects;
        let landed = objects.commit(landing)?;
        let Some(&parent) = landed.parents.first() else {
            return Ok(true);
        };
        let has = self.memo.get_or("still-has", &(landing, tag), || {
            let tag_tree = objects.tree_of(tag)?;
            let (mut edits, mut undone, mut gone) = (0, 0, Vec::new());
            for change in objects.changes(objects.tree_of(parent)?, landed.tree)? {
                let now = objects.file(tag_tree, &change.path)?;
                let (before, after) = (self.lines_of(change.old)?, self.lines_of(change.new)?);
                let today = self.lines_of(now)?;
                let (added, removed) = (after.difference(&before), before.difference(&after));
                match added.clone().count() + removed.clone().count() {
                    // A binary file, a mode, or lines that only changed places.
                    0 => {
                        edits += 1;
                        undone += usize::from(now == change.old);
                    }
                    lines => edits += lines,
                }
                undone += removed.filter(|line| today.contains(*line)).count();
                gone.extend(added.filter(|line| !today.contains(*line)).cloned());
            }
            let enough = |gone: &[Vec<u8>]| 2 * (undone + gone.len()) <= edits;
            if !enough(&gone) && enough(&[]) {
                for change in objects.changes(landed.tree, tag_tree)? {
                    let mut there = self.lines_of(change.new)?;
                    there.retain(|line| line.len() >= MIN_MOVED_LINE);
                    if gone.iter().any(|line| there.contains(line)) {
                        let already = self.lines_of(change.old)?;
                        gone.retain(|line| !there.contains(line) || already.contains(line));
                    }
                }
            }
            Ok(enough(&gone))
        })?;
        Ok(*has)
    }

    /// A text file's distinct lines, without their white space.
    fn lines_of(&self, file: Option<File>) -> Result<HashSet<Vec<u8>>> {
        let content = file.map_or(Ok(Vec::new()), |file| self.objects.content(file))?;
        if memchr::memchr(0, &content).is_some() {
            return Ok(HashSet::new());
        }
        let squeezed = |line: &[u8]| {
            let mut line = line.to_vec();
            line.retain(|byte| !byte.is_ascii_whitespace());
            (!line.is_empty()).then_some(line)
        };
        Ok(content
            .split(|&byte| byte == b'\n')
            .filter_map(squeezed)
            .collect())
    }
}
