//! The statements that a change edited, before and after.

use super::statement;
use crate::engine::Engine;
use crate::engine::propose::{Edit, Language, is_c, line_edits};
use crate::error::Result;
use crate::model::CommitId;

const MAX_FILES: usize = 400;

pub struct Example {
    pub old: String,
    pub new: String,
    pub lesson: String,
}

/// `who` made the change.
pub fn between(
    Engine { objects, .. }: &Engine,
    before: CommitId,
    after: CommitId,
    who: &str,
) -> Result<Vec<Example>> {
    let mut changes = objects.changes(objects.tree_of(before)?, objects.tree_of(after)?)?;
    // A use shows the edit better than the declaration does, so headers come last.
    changes.sort_by_key(|change| {
        change
            .path
            .to_string()
            .rsplit('.')
            .next()
            .is_some_and(|ending| ending.starts_with('h'))
    });
    let mut examples = Vec::new();
    for change in changes
        .iter()
        .filter(|change| is_c(&change.path.to_string()))
        .take(MAX_FILES)
    {
        let Some((old, new)) = change.old.zip(change.new) else {
            continue;
        };
        let [old, new] = [objects.content(old)?, objects.content(new)?]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let [old, new] = [&old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let [old_bytes, new_bytes] =
            [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.as_bytes())));
        let edits = line_edits(&old_bytes, &new_bytes).into_iter();
        let whole = |Edit { old: from, new: to }| {
            Some((statement::around(&old, from)?, statement::around(&new, to)?))
        };
        let mut statements: Vec<_> = edits
            .filter(|edit| !edit.old.is_empty() && !edit.new.is_empty())
            .filter_map(whole)
            .collect();
        statements.dedup();
        // Where code was removed, the statement that follows is no new form of it.
        statements.retain(|(_, to)| {
            let code = Language::C.without_comments(new[to.clone()].concat().as_bytes());
            let code = String::from_utf8_lossy(&code);
            let is_old = |line: &str| old.iter().any(|known| known.trim() == line.trim());
            code.lines()
                .any(|line| !line.trim().is_empty() && !is_old(line))
        });
        examples.extend(statements.into_iter().map(|(from, to)| Example {
            lesson: format!("as {who} did at {}:{}", change.path, to.start + 1),
            old: old[from].concat(),
            new: new[to].concat(),
        }));
    }
    Ok(examples)
}
