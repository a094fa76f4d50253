//! Text on its way to or from GitHub: byte limits and secrets.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The limit on a comment, an issue, a PR's body and a check's summary. GitHub documents it in
/// characters, but counts bytes in places.
pub const MAX_BODY_BYTES: usize = 65_535;
pub(super) const MAX_TITLE_BYTES: usize = 255;

/// Cuts `text` to `limit` bytes, marking the cut. Reports are fitted when they are rendered; this
/// is the last guard against GitHub refusing a verdict for its length.
pub(super) fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    const MARK: &str = "…";
    if text.len() <= limit {
        return text.into();
    }
    let end = text.floor_char_boundary(limit.saturating_sub(MARK.len()));
    format!("{}{MARK}", text.get(..end).unwrap_or_default()).into()
}

/// `body`, starting with the marker by which it is found again. Only the start counts, since
/// outside text further down could spell any marker.
pub(super) fn marked(marker: &str, body: &str) -> String {
    if body.starts_with(marker) {
        cut(body, MAX_BODY_BYTES).into_owned()
    } else {
        cut(&format!("{marker}\n{body}"), MAX_BODY_BYTES).into_owned()
    }
}

/// Hides anything shaped like one of GitHub's tokens or a JWT.
pub fn redact(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?-u)(gh[pousr]_|github_pat_)[\w.-]{20,}|eyJ[\w-]+\.[\w-]+\.[\w-]+").ok()
    });
    match &*TOKEN {
        Some(token) => token.replace_all(text, "[redacted]"),
        None => "[redacted]".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_counts_bytes_and_keeps_characters_whole() {
        assert_eq!(cut("ééé", 6), "ééé");
        assert_eq!(cut("éééé", 6), "é…");
    }

    #[test]
    fn tokens_of_any_length_are_hidden() {
        let long = format!("ghs_12_eyJ{0}.{0}.{0}", "aB-_9".repeat(35));
        let short = format!("ghp_{}", "a".repeat(36));
        assert_eq!(
            redact(&format!("{long} or {short} or eyJh.eyJp.c2ln, not ghs_x")),
            "[redacted] or [redacted] or [redacted], not ghs_x"
        );
    }
}
