//! How fast each queue's worker may run.

use std::time::Duration;

use super::job::QueueName;

pub struct QueueLimits {
    pub max_concurrency: usize,
    /// Jobs start only when this many slots are free, so that they share their batched reads.
    pub min_start_count: usize,
    /// Limits the rate of the worker's commits, each of which competes with those of sales for the disk.
    pub min_step_duration: Duration,
}

impl QueueLimits {
    pub fn for_queue(queue: QueueName) -> Self {
        let (max_concurrency, min_start_count, min_step_ms) = match queue {
            QueueName::Codes => (4, 1, 2),
            QueueName::Payments => (4, 1, 20),
            QueueName::Checkouts | QueueName::Webhooks => (24, 1, 20),
            QueueName::Email => (32, 24, 100),
            QueueName::BulkEmail => (2, 1, 100),
            QueueName::Events => (8, 1, 100),
        };
        Self { max_concurrency, min_start_count, min_step_duration: Duration::from_millis(min_step_ms) }
    }
}
