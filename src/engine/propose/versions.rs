//! The two sides of a merge, and their base.

use std::ops::Index;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Upstream,
    Pin,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Upstream, Self::Pin];

    pub fn other(self) -> Self {
        match self {
            Self::Upstream => Self::Pin,
            Self::Pin => Self::Upstream,
        }
    }
}

/// The three versions of a file, or of a part of one.
#[derive(Debug, Clone, Copy)]
pub struct Versions<'a> {
    pub upstream: &'a [u8],
    pub base: &'a [u8],
    pub pin: &'a [u8],
}

impl<'a> Versions<'a> {
    /// With `text` as the version of `side`, and `other` as the other side's.
    pub fn from_side(side: Side, text: &'a [u8], base: &'a [u8], other: &'a [u8]) -> Self {
        let (upstream, pin) = match side {
            Side::Upstream => (text, other),
            Side::Pin => (other, text),
        };
        Self {
            upstream,
            base,
            pin,
        }
    }
}

impl Index<Side> for Versions<'_> {
    type Output = [u8];

    fn index(&self, side: Side) -> &[u8] {
        match side {
            Side::Upstream => self.upstream,
            Side::Pin => self.pin,
        }
    }
}
