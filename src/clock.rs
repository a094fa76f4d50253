//! The time of day, from a source that tests can replace.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::error::Result;

#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    pub fn system() -> Self {
        Self::new(Timestamp::now)
    }

    pub fn now(&self) -> Timestamp {
        self.0()
    }
}

/// Waits for `work`. If that takes longer than `patience`, `meanwhile` runs beside it.
pub async fn if_slow<T>(
    work: impl Future<Output = Result<T>>,
    patience: Duration,
    meanwhile: impl Future<Output = Result<()>>,
) -> Result<T> {
    let mut work = std::pin::pin!(work);
    match tokio::time::timeout(patience, &mut work).await {
        Ok(result) => result,
        Err(_) => {
            let (result, done) = tokio::join!(work, meanwhile);
            done.and(result)
        }
    }
}
