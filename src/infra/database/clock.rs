//! MySQL's clock, extrapolated on this machine's monotonic clock.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Instant,
};

use doorbuster_domain::time::Timestamp;

pub(super) struct Clock {
    origin: Instant,
    /// The estimate of MySQL's time at `origin`.
    offset_us: AtomicI64,
}

impl Clock {
    pub fn new() -> Self {
        Self { origin: Instant::now(), offset_us: AtomicI64::new(0) }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp((self.offset_us.load(Ordering::Relaxed) + self.get_elapsed_us()) / 1000)
    }

    pub fn get_elapsed_us(&self) -> i64 {
        self.origin.elapsed().as_micros() as i64
    }

    /// Records that MySQL's clock showed `reading_us` between the elapsed times `sent_us` and `received_us`.
    pub fn record_reading(&self, sent_us: i64, reading_us: i64, received_us: i64) {
        let offset_us = correct_offset(self.offset_us.load(Ordering::Relaxed), sent_us, reading_us, received_us);
        self.offset_us.store(offset_us, Ordering::Relaxed);
    }
}

/// Keeps `offset_us` if the reading is consistent with it, so that a slow reply changes nothing. Otherwise returns the
/// reading's upper bound: an estimate that lagged would date an order before its request.
fn correct_offset(offset_us: i64, sent_us: i64, reading_us: i64, received_us: i64) -> i64 {
    let bounds = reading_us - received_us..=reading_us - sent_us;
    if bounds.contains(&offset_us) { offset_us } else { *bounds.end() }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..Default::default() })]

        #[test]
        fn the_estimate_never_lags_and_leads_by_the_shortest_request_latency(
            latencies_us in proptest::collection::vec((0..50_000_i64, 0..50_000_i64), 1..20),
        ) {
            const TRUE_OFFSET_US: i64 = 1_800_000_000_000_000;
            let (mut offset_us, mut min_latency_us) = (0, i64::MAX);
            for ((request_us, reply_us), sent_us) in latencies_us.into_iter().zip((0..).step_by(500_000)) {
                let reading_us = TRUE_OFFSET_US + sent_us + request_us;
                offset_us = correct_offset(offset_us, sent_us, reading_us, sent_us + request_us + reply_us);
                min_latency_us = min_latency_us.min(request_us);
                prop_assert_eq!(offset_us - TRUE_OFFSET_US, min_latency_us);
            }
        }
    }
}
