//! Counts of reservation outcomes and of batches, for the dashboard and the metrics.

use std::time::Duration;

use doorbuster_domain::{
    ids::{SaleId, VariantId},
    rejection::RejectionReason,
    time::Timestamp,
};
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use rustc_hash::FxHashMap;
use thread_local::ThreadLocal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Reserved,
    Joined,
    Rejected(RejectionReason),
    Busy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutcomeKey {
    pub sale_id: SaleId,
    /// Zero for `Busy`, since nothing has checked the variant of such a request.
    pub variant_id: VariantId,
    pub outcome: Outcome,
    /// Seconds since the Unix epoch.
    pub second: i64,
}

pub struct Statistics {
    pub batch_size: Histogram,
    pub batch_seconds: Histogram,
    /// One map for each thread, so that counting contends on no lock.
    counts: ThreadLocal<Mutex<FxHashMap<OutcomeKey, i64>>>,
}

impl Statistics {
    pub(super) fn new() -> Self {
        Self {
            batch_size: Histogram::new(exponential_buckets(1.0, 4.0, 6)),
            batch_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 12)),
            counts: ThreadLocal::new(),
        }
    }

    pub(super) fn count_outcome(&self, sale_id: SaleId, variant_id: VariantId, outcome: Outcome, now: Timestamp) {
        let variant_id = if outcome == Outcome::Busy { VariantId(0) } else { variant_id };
        let key = OutcomeKey { sale_id, variant_id, outcome, second: now.0 / 1000 };
        *self.counts.get_or_default().lock().entry(key).or_default() += 1;
    }

    pub(super) fn count_batch(&self, command_count: usize, duration: Duration) {
        self.batch_size.observe(command_count as f64);
        self.batch_seconds.observe(duration.as_secs_f64());
    }

    /// Returns and resets the counts. A key may occur once for each thread.
    pub fn take_counts(&self) -> Vec<(OutcomeKey, i64)> {
        self.counts.iter().flat_map(|counts| std::mem::take(&mut *counts.lock())).collect()
    }
}
