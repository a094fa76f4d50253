//! How many jobs of a kind run at once in this process, and for which repositories.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::store::Scope;

#[derive(Clone)]
pub struct Permits {
    free: Arc<Semaphore>,
    taken: Arc<Mutex<HashMap<Scope, usize>>>,
}

/// Free again when dropped.
pub struct Permit {
    permits: Permits,
    scope: Option<Scope>,
    _permit: OwnedSemaphorePermit,
}

impl Permits {
    pub fn new(count: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(count)),
            taken: Arc::default(),
        }
    }

    pub async fn take(&self) -> Option<Permit> {
        Some(self.permit(self.free.clone().acquire_owned().await.ok()?))
    }

    pub fn try_take(&self) -> Option<Permit> {
        Some(self.permit(self.free.clone().try_acquire_owned().ok()?))
    }

    /// The repositories that have `count` permits or more.
    pub fn holding(&self, count: usize) -> Vec<Scope> {
        let taken = self.taken();
        let busy = taken.iter().filter(|(_, permits)| **permits >= count);
        busy.map(|(scope, _)| *scope).collect()
    }

    fn permit(&self, permit: OwnedSemaphorePermit) -> Permit {
        Permit {
            permits: self.clone(),
            scope: None,
            _permit: permit,
        }
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<Scope, usize>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Permit {
    pub fn given_to(mut self, scope: Scope) -> Self {
        *self.permits.taken().entry(scope).or_default() += 1;
        self.scope = Some(scope);
        self
    }

    pub fn is_among(&self, permits: &Permits) -> bool {
        Arc::ptr_eq(&self.permits.free, &permits.free)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.permits.taken();
        if let Some(count) = self.scope.and_then(|scope| taken.get_mut(&scope)) {
            *count -= 1;
        }
        taken.retain(|_, count| *count > 0);
    }
}
