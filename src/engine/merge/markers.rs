//! Splits a file that git wrote with diff3 conflict markers.

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Settled(&'a [u8]),
    Hunk(Sides<'a>),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sides<'a> {
    /// Where the opening marker is, counted from 1.
    pub line: u32,
    pub ours: &'a [u8],
    pub base: &'a [u8],
    pub theirs: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Ours,
    Base,
    Theirs,
    End,
}

fn marker(line: &[u8]) -> Option<Marker> {
    match line.get(..8).unwrap_or(line) {
        b"<<<<<<< " => Some(Marker::Ours),
        b"||||||| " => Some(Marker::Base),
        b">>>>>>> " => Some(Marker::End),
        _ if matches!(line, b"=======\n" | b"=======\r\n") => Some(Marker::Theirs),
        _ => None,
    }
}

/// `None` if the markers don't nest.
pub fn split(file: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    let mut sides = Sides::default();
    let mut last = Marker::End;
    let (mut section_start, mut offset) = (0, 0);
    for (number, line) in (1..).zip(file.split_inclusive(|&byte| byte == b'\n')) {
        let section = file.get(section_start..offset)?;
        offset += line.len();
        let Some(marker) = marker(line) else { continue };
        match (last, marker) {
            // Outside a hunk this is a heading's underline.
            (Marker::End, Marker::Theirs) => continue,
            (Marker::End, Marker::Ours) => {
                pieces.push(Piece::Settled(section));
                sides.line = number;
            }
            (Marker::Ours, Marker::Base) => sides.ours = section,
            (Marker::Base, Marker::Theirs) => sides.base = section,
            (Marker::Theirs, Marker::End) => {
                sides.theirs = section;
                pieces.push(Piece::Hunk(std::mem::take(&mut sides)));
            }
            _ => return None,
        }
        (last, section_start) = (marker, offset);
    }
    pieces.push(Piece::Settled(file.get(section_start..)?));
    (last == Marker::End).then_some(pieces)
}
