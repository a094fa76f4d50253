//! The additive resolver: settles a conflict only where both sides merely added different things.

use std::collections::HashSet;

use super::markers::{self, Piece, Sides};
use crate::engine::{Conflict, Decision, Hunk};

/// For the hunks of one file. A run stores them for each of its tags.
const MAX_HUNKS: usize = 100;
const MAX_HUNK_BYTES: usize = 256 << 10;

pub struct Resolution {
    /// The file without its markers, if every hunk was settled.
    pub content: Option<Vec<u8>>,
    pub conflict: Conflict,
}

/// Decides on the conflicted file at `path`, as git wrote it.
pub fn resolve(path: &str, file: &[u8]) -> Resolution {
    let Some(pieces) = markers::split(file) else {
        return refused(path, "its conflict markers don't nest");
    };
    let mut content = Vec::with_capacity(file.len());
    let mut hunks = Vec::new();
    for piece in &pieces {
        match piece {
            Piece::Settled(text) => content.extend_from_slice(text),
            Piece::Hunk(sides) => {
                let decision = decide(sides);
                content.extend_from_slice(sides.theirs);
                if decision != Decision::SameOnBothSides {
                    content.extend_from_slice(sides.ours);
                }
                hunks.push((sides, decision));
            }
        }
    }
    let resolved = hunks.iter().all(|(_, decision)| decision.resolves());
    hunks.retain(|(_, decision)| decision.resolves() == resolved);
    let Some((_, first)) = hunks.first() else {
        return refused(
            path,
            "it has no hunks to resolve: deleted, moved, binary or not a file on one side",
        );
    };
    let mut room = MAX_HUNK_BYTES;
    let fitting = hunks.iter().filter(|(sides, _)| {
        let left = room.checked_sub(sides.ours.len() + sides.base.len() + sides.theirs.len());
        room = left.unwrap_or(room);
        left.is_some()
    });
    let shown = fitting.take(MAX_HUNKS).map(|&(sides, decision)| Hunk {
        line: sides.line,
        ours: text(sides.ours),
        base: text(sides.base),
        theirs: text(sides.theirs),
        decision,
    });
    let shown: Vec<_> = shown.collect();
    let conflict = Conflict {
        path: path.into(),
        resolved,
        reason: first.reason().into(),
        hunks_left_out: hunks.len() - shown.len(),
        hunks: shown,
    };
    Resolution {
        content: resolved.then_some(content),
        conflict,
    }
}

fn refused(path: &str, reason: &str) -> Resolution {
    let conflict = Conflict {
        path: path.into(),
        resolved: false,
        reason: reason.into(),
        hunks: Vec::new(),
        hunks_left_out: 0,
    };
    Resolution {
        content: None,
        conflict,
    }
}

fn decide(sides: &Sides<'_>) -> Decision {
    let (base, ours, theirs) = (lines(sides.base), lines(sides.ours), lines(sides.theirs));
    if !base.is_empty() {
        return Decision::EditedBase;
    }
    if ours.is_empty() || theirs.is_empty() {
        return Decision::EmptySide;
    }
    if sides.ours == sides.theirs {
        return Decision::SameOnBothSides;
    }
    let [ours, theirs]: [Vec<_>; 2] = [ours, theirs].map(|side| {
        side.into_iter()
            .filter(|line| !is_scaffolding(line))
            .collect()
    });
    let their_lines: HashSet<_> = theirs.iter().collect();
    let shared: Vec<_> = ours
        .iter()
        .filter(|line| their_lines.contains(line))
        .collect();
    let opens_with_label = |side: &[&[u8]]| side.first().is_some_and(|line| is_label(line));
    if opens_with_label(&ours)
        && opens_with_label(&theirs)
        && !shared.iter().any(|line| is_label(line))
    {
        Decision::DistinctLabels
    } else if !shared.is_empty() {
        Decision::SharedContent
    } else if ours.is_empty() || theirs.is_empty() {
        Decision::OnlyScaffolding
    } else {
        Decision::DistinctAdditions
    }
}

/// The lines that are not blank, trimmed.
fn lines(section: &[u8]) -> Vec<&[u8]> {
    let lines = section.split(|&byte| byte == b'\n');
    let trimmed = lines
        .map(|line| str::from_utf8(line).map_or(line.trim_ascii(), |text| text.trim().as_bytes()));
    trimmed.filter(|line| !line.is_empty()).collect()
}

fn is_scaffolding(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let word = line.trim_matches(|c: char| c.is_whitespace() || "{}()[];,".contains(c));
    matches!(word, "" | "break" | "continue" | "return" | "pass")
}

fn is_label(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    if let Some(rest) = line.strip_prefix("case") {
        return rest.starts_with(char::is_whitespace)
            && rest.trim_start().chars().skip(1).any(|c| c == ':');
    }
    line.strip_prefix("default")
        .is_some_and(|rest| rest.trim_start().starts_with(':'))
}

fn text(section: &[u8]) -> String {
    String::from_utf8_lossy(section).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(ours: &str, base: &str, theirs: &str) -> String {
        format!("top\n<<<<<<< a\n{ours}||||||| b\n{base}=======\n{theirs}>>>>>>> c\nend\n")
    }

    #[test]
    fn the_first_rule_that_applies_decides() {
        use Decision::*;
        let arm = |label: &str| format!("{label}\n    load();\n    break;\n");
        for (ours, base, theirs, expected) in [
            ("a();\n", "old();\n", "b();\n", EditedBase),
            ("a();\n", " \n\n", "b();\n", DistinctAdditions),
            ("\n", "", "\n", EmptySide),
            ("a();\n", "", " \n", EmptySide),
            ("a();\n", "", "a();\n", SameOnBothSides),
            ("a();\n", "", "  a();\n", SharedContent),
            (&arm("case A:"), "", &arm("case B: {"), DistinctLabels),
            (&arm("}\ncase A:"), "", &arm("default :"), DistinctLabels),
            (
                &arm("case A:\ncase C:"),
                "",
                &arm("case B:\ncase C:"),
                SharedContent,
            ),
            (
                &arm("first();\ncase A:"),
                "",
                &arm("case B:"),
                SharedContent,
            ),
            (&arm("cases A:"), "", &arm("case B:"), SharedContent),
            (
                "a();\n} break;\n",
                "",
                "b();\n} break;\n",
                DistinctAdditions,
            ),
            ("a();\nreturn 1;\n", "", "b();\nreturn 1;\n", SharedContent),
            (
                "a();\nbreak; break;\n",
                "",
                "b();\nbreak; break;\n",
                SharedContent,
            ),
            ("});\npass\n", "", "b();\n", OnlyScaffolding),
            ("a();\n", "", "continue;\n", OnlyScaffolding),
        ] {
            let resolution = resolve("f", file(ours, base, theirs).as_bytes());
            assert_eq!(
                resolution.conflict.hunks[0].decision, expected,
                "{ours:?} {base:?} {theirs:?}"
            );
            assert_eq!(resolution.content.is_some(), expected.resolves());
        }
    }

    #[test]
    fn keeps_theirs_then_ours_byte_for_byte() {
        let conflicted =
            b"\xff\r\n<<<<<<< a\r\n\xfe \r\n||||||| b\r\n=======\r\n\xfd\r\n>>>>>>> c\r\nend";
        assert_eq!(
            resolve("f", conflicted).content.unwrap(),
            b"\xff\r\n\xfd\r\n\xfe \r\nend"
        );
    }

    #[test]
    fn keeps_one_copy_of_the_same_text() {
        assert_eq!(
            resolve("f", file("a\n", "", "a\n").as_bytes())
                .content
                .unwrap(),
            b"top\na\nend\n"
        );
    }

    #[test]
    fn one_refused_hunk_refuses_the_file() {
        let resolution = resolve(
            "f",
            (file("a\n", "", "b\n") + &file("a\n", "x\n", "b\n")).as_bytes(),
        );
        assert!(resolution.content.is_none());
        assert_eq!(
            resolution
                .conflict
                .hunks
                .iter()
                .map(|hunk| hunk.line)
                .collect::<Vec<_>>(),
            [10]
        );
    }

    #[test]
    fn a_hunk_is_kept_whole_or_counted_as_left_out() {
        let (long, huge) = ("x".repeat(2000) + "\n", "y\n".repeat(MAX_HUNK_BYTES));
        let text = file(&huge, "a\n", "b\n") + &file(&long.repeat(60), "a\n", "b\n");
        let conflict = resolve("f", text.as_bytes()).conflict;
        assert_eq!(conflict.hunks[0].ours, long.repeat(60));
        assert_eq!(conflict.hunks_left_out, 1);
    }

    #[test]
    fn only_markers_that_nest_count() {
        let good = file("a\n", "", "b\n");
        for bad in [
            "no markers\n".into(),
            file("<<<<<<< x\n", "", "b\n"),
            file("a\n", "", "b\n=======\n"),
            good.replace(">>>>>>> c\n", ""),
        ] {
            assert!(resolve("f", bad.as_bytes()).content.is_none(), "{bad}");
        }
        for fine in [
            format!("Heading\n=======\n{good}"),
            file("<<<<<<<< x\n======= y\n", "", "b\n"),
        ] {
            assert!(resolve("f", fine.as_bytes()).content.is_some(), "{fine}");
        }
    }
}
