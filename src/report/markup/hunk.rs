//! A conflict's three sides, whole, with the words that differ marked.

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use crate::report::wording::harmless_lines;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Side {
    pub name: &'static str,
    /// The text in order, each piece with whether it differs.
    pub pieces: Vec<(String, bool)>,
}

/// Each side is compared with the merge base or, where that is empty, with the other.
pub fn sides(ours: &str, base: &str, theirs: &str) -> Vec<Side> {
    let texts = [ours, base, theirs].map(harmless_lines);
    let words = [0, 1, 2].map(|side| split(&texts[side]));
    let mut differs = [0, 1, 2].map(|side| vec![false; words[side].len()]);
    let pairs: &[(usize, usize)] = if base.trim().is_empty() {
        &[(0, 2)]
    } else {
        &[(1, 0), (1, 2)]
    };
    for &(old, new) in pairs {
        let mut input = InternedInput {
            before: Vec::new(),
            after: Vec::new(),
            interner: Interner::new(words[old].len() + words[new].len()),
        };
        input.update_before(words[old].iter());
        input.update_after(words[new].iter());
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        for hunk in diff.hunks() {
            differs[old][hunk.before.start as usize..hunk.before.end as usize].fill(true);
            differs[new][hunk.after.start as usize..hunk.after.end as usize].fill(true);
        }
    }
    let names = ["the mix so far", "merge base", "the pin"];
    let side = |(index, name): (usize, _)| Side {
        name,
        pieces: pieces(&words[index], &differs[index]),
    };
    names.into_iter().enumerate().map(side).collect()
}

/// Names and numbers, runs of spaces, and every other character alone.
fn split(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            ' ' => rest.find(|c| c != ' '),
            _ if is_word(first) => rest.find(|c| !is_word(c)),
            _ => Some(first.len_utf8()),
        };
        let (word, after) = rest.split_at(length.unwrap_or(rest.len()));
        words.push(word);
        rest = after;
    }
    words
}

fn pieces(words: &[&str], differs: &[bool]) -> Vec<(String, bool)> {
    let mut pieces: Vec<(String, bool)> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        // A space between two marked words would cut one change into many.
        let is_gap = word.starts_with(' ')
            && pieces.last().is_some_and(|(_, marked)| *marked)
            && differs.get(index + 1) == Some(&true);
        let marked = (differs[index] || is_gap) && *word != "\n";
        match pieces.last_mut() {
            Some((text, same)) if *same == marked => text.push_str(word),
            _ => pieces.push((word.to_string(), marked)),
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    fn marked(ours: &str, base: &str, theirs: &str) -> Vec<String> {
        let piece = |(text, marked): &(String, bool)| {
            if *marked {
                format!("[{text}]")
            } else {
                text.clone()
            }
        };
        let sides = super::sides(ours, base, theirs);
        sides
            .iter()
            .map(|side| side.pieces.iter().map(piece).collect())
            .collect()
    }

    #[test]
    fn only_the_words_that_differ_are_marked() {
        assert_eq!(
            marked("long é;\n", "int é;\n", "int é = 20;\n"),
            ["[long] é;", "[int] é;", "int é[ = 20];"]
        );
        assert_eq!(
            marked("add(one);\n", "", "add(two);\n"),
            ["add([one]);", "", "add([two]);"]
        );
    }
}
