//! Looking for many texts in one file, in time that grows with their sum and not their product.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::memmem;

use crate::error::{Error, Result};

/// A search for one text is hundreds of times as fast as one for many.
const MAX_SEARCHED_SINGLY: usize = 256;

/// For each of `texts`, whether it stands anywhere in `content`.
pub fn found_in(content: &[u8], texts: &[&str]) -> Result<Vec<bool>> {
    if texts.len() <= MAX_SEARCHED_SINGLY || content.is_empty() {
        let has = |text: &&str| memmem::find(content, text.as_bytes()).is_some();
        return Ok(texts.iter().map(has).collect());
    }
    let mut builder = AhoCorasick::builder();
    let searcher = builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
    let searcher = searcher.build(texts).map_err(|error| {
        let cause = format!("a pin adds too much text to one file: {error}");
        Error::input(cause, "add the file's ending to contract.skip_endings")
    })?;
    let mut found = vec![false; texts.len()];
    for hit in searcher.find_overlapping_iter(content) {
        if let Some(found) = found.get_mut(hit.pattern().as_usize()) {
            *found = true;
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_texts_are_found_as_each_would_be_alone() {
        let texts: Vec<_> = (0..3 * MAX_SEARCHED_SINGLY)
            .map(|n| n.to_string())
            .collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let content = "x = 1234;\n// 700";
        let alone: Vec<_> = texts.iter().map(|text| content.contains(text)).collect();
        assert_eq!(found_in(content.as_bytes(), &texts).unwrap(), alone);
        assert_eq!(alone.iter().filter(|found| **found).count(), 13);
    }
}
