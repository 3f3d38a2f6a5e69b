//! Timestamps. All of them refer to MySQL's clock.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

pub const MINUTE_SECONDS: i64 = 60;
pub const HOUR_SECONDS: i64 = 60 * MINUTE_SECONDS;
pub const DAY_SECONDS: i64 = 24 * HOUR_SECONDS;

impl Timestamp {
    pub fn add_seconds(self, seconds: i64) -> Self {
        Self(self.0 + seconds * 1000)
    }

    /// Rounded up, so that a countdown shows zero only when the moment has come.
    pub fn seconds_until(self, later: Self) -> i64 {
        ((later.0 - self.0).max(0) + 999) / 1000
    }
}
