//! Earlier answers, kept so that GitHub can say "unchanged", which costs no quota.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

const MAX_BYTES: usize = 4 << 20;

/// One installation's answers. An entry is only ever used after GitHub has confirmed it to the
/// token that asks.
#[derive(Default)]
pub(super) struct Etags(Mutex<Shelf>);

#[derive(Clone)]
pub(super) struct Kept {
    pub etag: String,
    /// Only the fields that pinset reads: a small part of what GitHub sent.
    pub json: Bytes,
    pub has_next_page: bool,
}

#[derive(Default)]
struct Shelf {
    entries: HashMap<String, (u64, Kept)>,
    bytes: usize,
    uses: u64,
}

fn size(url: &str, kept: &Kept) -> usize {
    url.len() + kept.etag.len() + kept.json.len() + size_of::<(String, u64, Kept)>()
}

impl Etags {
    pub fn get(&self, url: &str) -> Option<Kept> {
        let shelf = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (last_use, kept) = shelf.entries.get_mut(url)?;
        shelf.uses += 1;
        *last_use = shelf.uses;
        Some(kept.clone())
    }

    pub fn keep(&self, url: &str, kept: Kept) {
        let shelf = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shelf.remove(url);
        if size(url, &kept) > MAX_BYTES / 4 {
            return;
        }
        shelf.uses += 1;
        shelf.bytes += size(url, &kept);
        shelf.entries.insert(url.into(), (shelf.uses, kept));
        while shelf.bytes > MAX_BYTES
            && let Some((oldest, _)) = shelf.entries.iter().min_by_key(|(_, (used, _))| *used)
        {
            shelf.remove(&oldest.clone());
        }
    }
}

impl Shelf {
    fn remove(&mut self, url: &str) {
        if let Some((_, kept)) = self.entries.remove(url) {
            self.bytes -= size(url, &kept);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_answer_makes_room() {
        let etags = Etags::default();
        for url in ["a", "b", "c", "d", "e"] {
            let kept = Kept {
                etag: url.into(),
                json: vec![0; MAX_BYTES / 5].into(),
                has_next_page: false,
            };
            etags.keep(url, kept);
            etags.get("a");
        }
        let held = ["a", "b", "c", "d", "e"].map(|url| etags.get(url).is_some());
        assert_eq!(held, [true, false, true, true, true]);
    }
}
