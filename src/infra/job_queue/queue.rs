//! The handle through which features add jobs and wake this process's workers.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use strum::EnumCount;
use tokio::sync::Notify;

use super::{
    job::{NewJob, QueueName},
    store::insert_jobs,
};
use crate::infra::{
    database::Database,
    error::{Error, Result},
};

const MERGE_RETRY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_MERGE_RETRY_DELAY: Duration = Duration::from_millis(20);

pub struct JobQueue {
    pub(super) database: Arc<Database>,
    notifiers: [Notify; QueueName::COUNT],
}

impl JobQueue {
    pub fn new(database: Arc<Database>) -> Self {
        Self { database, notifiers: Default::default() }
    }

    /// Stores jobs that accompany no other change. Inside a transaction, use `insert_jobs` and then `notify`.
    pub async fn enqueue(&self, jobs: &[NewJob]) -> Result<()> {
        let deadline = Instant::now() + MERGE_RETRY_TIMEOUT;
        let is_safe_to_repeat = jobs.iter().all(|job| job.deduplication_key.is_some());
        loop {
            let result = insert_jobs(&mut *self.database.pool()?.acquire().await?, jobs).await;
            // Inserts of one deduplication key can deadlock with each other and with the claim that clears it.
            if result != Err(Error::Busy) || !is_safe_to_repeat || Instant::now() >= deadline {
                break result?;
            }
            tokio::time::sleep(MAX_MERGE_RETRY_DELAY.mul_f64(rand::random())).await;
        }
        self.notify(jobs);
        Ok(())
    }

    /// Wakes the workers of the committed `jobs`, which would otherwise wait for the next poll.
    pub fn notify(&self, jobs: &[NewJob]) {
        for same_queue in jobs.chunk_by(|left, right| left.queue == right.queue) {
            self.notifiers[same_queue[0].queue as usize].notify_one();
        }
    }

    pub fn notify_all(&self) {
        self.notifiers.iter().for_each(Notify::notify_one);
    }

    pub(super) async fn wait_for_notification(&self, queue: QueueName) {
        self.notifiers[queue as usize].notified().await;
    }
}
