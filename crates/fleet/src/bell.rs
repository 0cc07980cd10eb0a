//! Waking threads that are resting.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Bell {
    has_rung: Mutex<bool>,
    changed: Condvar,
}

impl Bell {
    pub(crate) fn ring(&self) {
        *lock(&self.has_rung) = true;
        self.changed.notify_all();
    }

    /// Waits up to `patience` for it to ring, and silences it.
    pub(crate) fn answer(&self, patience: Duration) {
        *self.wait(patience) = false;
    }

    pub(crate) fn wait(&self, patience: Duration) -> MutexGuard<'_, bool> {
        let waited = self.changed.wait_timeout_while(lock(&self.has_rung), patience, |rung| !*rung);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// Each is rung when its work may have become due.
#[derive(Default)]
pub(crate) struct Bells {
    pub(crate) runners: Bell,
    pub(crate) runbooks: Bell,
    pub(crate) alerts: Bell,
}

impl Bells {
    pub(crate) fn ring(&self) {
        [&self.runners, &self.runbooks, &self.alerts].into_iter().for_each(Bell::ring);
    }

    /// That of the workers who take offered runbooks, or else Runners.
    pub(crate) fn of(&self, is_local: bool) -> &Bell {
        if is_local { &self.runbooks } else { &self.runners }
    }
}

/// What these guard is whole between any two statements, so a panic elsewhere leaves it usable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
