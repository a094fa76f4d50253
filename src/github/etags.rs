//! Earlier answers, kept so that GitHub can say "unchanged", which costs no quota.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

const MAX_BYTES: usize = 4 << 20;

/// One installation's answers. An entry is only ever used after GitHub has confirmed it to the
/// token that asks.
pub(super) struct Etags(Mutex<Cache<String, Kept, BySize>>);

#[derive(Clone)]
pub(super) struct Kept {
    pub etag: String,
    /// Only the fields that pinset reads: a small part of what GitHub sent.
    pub json: Bytes,
    pub has_next_page: bool,
}

struct BySize;

impl Weighter<String, Kept> for BySize {
    fn weight(&self, url: &String, kept: &Kept) -> u64 {
        (url.len() + kept.etag.len() + kept.json.len() + size_of::<(String, Kept)>()) as u64
    }
}

impl Default for Etags {
    fn default() -> Self {
        let cache = Cache::with_weighter(MAX_BYTES as u64, BySize);
        Self(Mutex::new(cache))
    }
}

impl Etags {
    pub fn get(&self, url: &str) -> Option<Kept> {
        self.cache().get(url).cloned()
    }

    pub fn keep(&self, url: &str, kept: Kept) {
        self.cache().insert(url.into(), kept);
    }

    fn cache(&self) -> MutexGuard<'_, Cache<String, Kept, BySize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_stay_within_the_limit_and_one_in_use_is_kept() {
        let etags = Etags::default();
        let urls = ["a", "b", "c", "d", "e", "f", "g"];
        for url in urls {
            let kept = Kept {
                etag: url.into(),
                json: vec![0; MAX_BYTES / 5].into(),
                has_next_page: false,
            };
            etags.keep(url, kept);
            assert!(etags.get("a").is_some());
        }
        assert_eq!(urls.iter().filter_map(|url| etags.get(url)).count(), 4);
    }
}
