//! One view of upstream for all check targets of a repository, so that a round of checks reads each
//! release list, tag list and pinned pull request once.
//!
//! Every answer is kept with the time when it was asked for. A reader says how fresh an answer it
//! needs, and readers that ask at the same time share one request.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use jiff::Timestamp;
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::github::{Pull, ReleasePage, Repository};
use crate::model::{CommitId, PrNumber, RepoName};

pub type Tags = BTreeMap<String, CommitId>;

pub struct UpstreamView {
    pub(super) repositories: Answers<RepoName, Repository>,
    pub(super) branches: Answers<(RepoName, String), Option<CommitId>>,
    pub(super) pulls: Answers<(RepoName, PrNumber), Option<Pull>>,
    /// By the page's number.
    pub(super) releases: Answers<(RepoName, usize), ReleasePage>,
    pub(super) tags: Answers<RepoName, Arc<Tags>>,
}

impl Default for UpstreamView {
    fn default() -> Self {
        Self {
            repositories: Answers::new(64),
            branches: Answers::new(256),
            pulls: Answers::new(4096),
            releases: Answers::new(64),
            tags: Answers::new(64),
        }
    }
}

#[derive(Clone)]
pub(super) struct SharedReply<V> {
    pub value: V,
    pub asked: Timestamp,
    pub received: Timestamp,
}

type Slot<V> = Arc<Mutex<Option<SharedReply<V>>>>;

pub(super) struct Answers<K, V>(Cache<K, Slot<V>>);

impl<K: Clone + Eq + Hash, V: Clone> Answers<K, V> {
    fn new(capacity: usize) -> Self {
        Self(Cache::new(capacity))
    }

    fn slot(&self, key: &K) -> Result<Slot<V>> {
        self.0
            .get_or_insert_with(key, || Ok::<_, Error>(Slot::default()))
    }

    /// An answer that was asked for at or after `since`. A failure is not kept.
    pub async fn read(
        &self,
        key: K,
        since: Timestamp,
        clock: &Clock,
        ask: impl Future<Output = Result<V>>,
    ) -> Result<SharedReply<V>> {
        let slot = self.slot(&key)?;
        let mut kept = slot.lock().await;
        if let Some(answer) = kept.as_ref().filter(|answer| answer.asked >= since) {
            return Ok(answer.clone());
        }
        let asked = clock.now();
        let answer = SharedReply {
            value: ask.await?,
            asked,
            received: clock.now(),
        };
        Ok(kept.insert(answer).clone())
    }

    /// Keeps an answer that came as part of a list, unless a later one is known.
    pub async fn offer(&self, key: K, answer: SharedReply<V>) -> Result<()> {
        let slot = self.slot(&key)?;
        let mut kept = slot.lock().await;
        if kept.as_ref().is_none_or(|kept| kept.asked < answer.asked) {
            *kept = Some(answer);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[tokio::test]
    async fn an_answer_serves_only_readers_whose_reason_to_read_came_before_the_request() {
        let second = Arc::new(AtomicI64::new(10));
        let hand = second.clone();
        let clock = Clock::new(move || at(hand.load(SeqCst)));
        let answers = Answers::new(8);
        let read = async |since, value: Result<&'static str>| {
            let slowly = async {
                second.fetch_add(5, SeqCst);
                value
            };
            let answer = answers.read("key", at(since), &clock, slowly).await;
            answer.map(|answer| answer.value)
        };
        assert_eq!(read(0, Ok("first")).await, Ok("first"));
        assert_eq!(read(10, Ok("unasked")).await, Ok("first"));
        // The first answer arrived at 15, but may tell of the world as it was at 10.
        assert_eq!(read(12, Ok("second")).await, Ok("second"));
        assert!(read(20, Err(Error::bug("down"))).await.is_err());
        assert_eq!(read(20, Ok("third")).await, Ok("third"));
    }
}
