//! Time as the supervisor is told it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A reading of two clocks, because the wall clock can be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub wall: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steady: Option<Steady>,
}

/// Time since boot, sleep included. Two readings compare only within one boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steady {
    pub boot: u32,
    pub millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadline {
    set: Moment,
    length: Duration,
}

impl Moment {
    /// The time since `then` by whichever clock says more, unless both have gone backwards.
    pub(crate) fn since(self, then: Self) -> Option<Duration> {
        let by_wall = Duration::try_from(self.wall.duration_since(then.wall)).ok();
        let by_steady = match (then.steady, self.steady) {
            (Some(then), Some(now)) if then.boot == now.boot => {
                now.millis.checked_sub(then.millis).map(Duration::from_millis)
            }
            _ => None,
        };
        by_wall.max(by_steady)
    }
}

impl Deadline {
    pub fn after(now: Moment, length: Duration) -> Self {
        Self { set: now, length }
    }

    pub fn wall(&self) -> Timestamp {
        self.set.wall.checked_add(self.length).unwrap_or(Timestamp::MAX)
    }

    /// The time left by whichever clock has less of it.
    pub fn remaining(&self, now: Moment) -> Duration {
        // If every clock has gone backwards, nobody knows how late it is.
        now.since(self.set).map_or(Duration::ZERO, |elapsed| self.length.saturating_sub(elapsed))
    }

    pub fn has_passed(&self, now: Moment) -> bool {
        self.remaining(now).is_zero()
    }
}
