//! Claims the due jobs of one queue, runs them, and records their results.
//!
//! Each step is one transaction, which records the previous step's results and claims the next batch. A batch is one
//! job for each free slot, plus as many as the previous step finished. So batches grow while jobs are fast, and slow
//! jobs are left to other processes.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use doorbuster_domain::{
    text::truncate_chars,
    time::{HOUR_SECONDS, MINUTE_SECONDS},
};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    job::{FollowUpWrite, JobError, JobOutcome, NewJob, QueueName},
    limits::QueueLimits,
    queue::JobQueue,
    registry::JobRegistry,
    store::{self, ClaimedJob, Schedule},
};
use crate::infra::error::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Claimed jobs that have not started within this time are released.
const START_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_PREFETCH_COUNT: usize = 200;
const JOB_TIMEOUT: Duration = Duration::from_secs(40);
/// Longer than `JOB_TIMEOUT`. When the lease expires, any process may claim the job again.
const LEASE_SECONDS: i64 = 60;
const OUTAGE_BACKOFF: Range<Duration> = Duration::from_millis(250)..Duration::from_secs(15);
const MAX_ERROR_CHARS: usize = 500;

type FinishedJob = (Schedule, Result<JobOutcome, JobError>);

pub struct Worker {
    job_queue: Arc<JobQueue>,
    registry: Arc<JobRegistry>,
    queue: QueueName,
    limits: QueueLimits,
    shutdown: CancellationToken,
    running: JoinSet<FinishedJob>,
    unrecorded: Completions,
    /// Zero unless the last job to finish reported an outage.
    backoff: Duration,
    paused_until: Instant,
}

/// Changes to claimed jobs that are not committed yet.
#[derive(Default)]
struct Completions {
    finished_count: usize,
    deleted_ids: Vec<i64>,
    follow_ups: Vec<FollowUp>,
    schedules: Vec<Schedule>,
}

struct FollowUp {
    job_id: i64,
    rows: Option<Box<dyn FollowUpWrite>>,
    jobs: Vec<NewJob>,
}

impl Completions {
    fn is_empty(&self) -> bool {
        self.deleted_ids.is_empty() && self.schedules.is_empty()
    }
}

impl Worker {
    pub fn new(
        job_queue: Arc<JobQueue>,
        registry: Arc<JobRegistry>,
        queue: QueueName,
        shutdown: CancellationToken,
    ) -> Self {
        Self {
            job_queue,
            registry,
            queue,
            limits: QueueLimits::for_queue(queue),
            shutdown,
            running: JoinSet::new(),
            unrecorded: Completions::default(),
            backoff: Duration::ZERO,
            paused_until: Instant::now(),
        }
    }

    /// Runs until `shutdown` is cancelled and the running jobs have finished.
    pub async fn run(mut self) {
        while !(self.shutdown.is_cancelled() && self.running.is_empty()) {
            self.run_step().await;
        }
        // If this fails, the leases expire and the jobs run again.
        let _ = self.record_and_claim(0).await;
    }

    /// Records the finished jobs, claims a batch, and runs it until there is more to record or to claim.
    pub async fn run_step(&mut self) {
        let started_at = Instant::now();
        let claimed = self.record_and_claim(self.compute_claim_limit()).await;
        match &claimed {
            // Recording is idempotent, so the next step repeats it.
            Err(Error::Busy) => self.paused_until = self.paused_until.max(Instant::now() + OUTAGE_BACKOFF.start),
            // After any other error, the leases expire and the jobs run again.
            _ => self.unrecorded = Completions::default(),
        }
        self.run_batch(claimed.unwrap_or_default().into()).await;
        sleep_until(started_at + self.limits.min_step_duration).await;
        self.collect_finished_jobs(None);
    }

    fn get_max_concurrency(&self) -> usize {
        // After an outage, one job tests whether it is over.
        if self.backoff.is_zero() { self.limits.max_concurrency } else { 1 }
    }

    fn has_room(&self) -> bool {
        self.running.len() + self.limits.min_start_count <= self.limits.max_concurrency
    }

    fn is_paused(&self) -> bool {
        Instant::now() < self.paused_until
    }

    fn compute_claim_limit(&self) -> usize {
        if self.is_paused() || self.shutdown.is_cancelled() {
            return 0;
        }
        let prefetch_count = if self.backoff.is_zero() { self.unrecorded.finished_count } else { 0 };
        if !self.has_room() && prefetch_count == 0 {
            return 0;
        }
        self.get_max_concurrency().saturating_sub(self.running.len()) + prefetch_count.min(MAX_PREFETCH_COUNT)
    }

    async fn record_and_claim(&self, limit: usize) -> Result<Vec<ClaimedJob>> {
        if limit == 0 && self.unrecorded.is_empty() {
            return Ok(Vec::new());
        }
        let Completions { deleted_ids, follow_ups, schedules, .. } = &self.unrecorded;
        let database = &self.job_queue.database;
        let mut transaction = database.begin().await?;
        // Another process may have claimed and finished a job whose lease expired. Its follow-up must not repeat.
        let parent_ids: Vec<i64> = follow_ups.iter().map(|follow_up| follow_up.job_id).collect();
        let existing_ids = store::lock_jobs(&mut transaction, &parent_ids).await?;
        let mut new_jobs = Vec::new();
        for follow_up in follow_ups {
            if existing_ids.contains(&follow_up.job_id) {
                if let Some(rows) = &follow_up.rows {
                    rows.write(&mut transaction).await?;
                }
                new_jobs.extend_from_slice(&follow_up.jobs);
            }
        }
        store::insert_jobs(&mut transaction, &new_jobs).await?;
        store::delete_jobs(&mut transaction, deleted_ids).await?;
        store::reschedule_jobs(&mut transaction, schedules).await?;
        let now = database.now();
        let claimed =
            store::claim_jobs(&mut transaction, self.queue, limit, now, now.add_seconds(LEASE_SECONDS)).await?;
        transaction.commit().await?;
        self.job_queue.notify(&new_jobs);
        Ok(claimed)
    }

    /// Starts the `waiting` jobs as slots become free. Returns when all have started and one has finished, or on a
    /// notification, a timeout or shutdown. Jobs that have not started by then are released.
    async fn run_batch(&mut self, mut waiting: VecDeque<ClaimedJob>) {
        let deadline = match waiting.is_empty() {
            true if self.is_paused() => self.paused_until,
            true => Instant::now() + POLL_INTERVAL,
            false => Instant::now() + START_TIMEOUT,
        };
        loop {
            let has_room = self.has_room();
            while has_room
                && self.running.len() < self.get_max_concurrency()
                && let Some(job) = waiting.pop_front()
            {
                self.running.spawn(run_job(Arc::clone(&self.registry), job));
            }
            let finished = tokio::select! {
                Some(finished) = self.running.join_next() => finished,
                () = self.job_queue.wait_for_notification(self.queue), if waiting.is_empty() => break,
                () = sleep_until(deadline) => break,
                () = self.shutdown.cancelled(), if !self.shutdown.is_cancelled() || self.running.is_empty() => break,
            };
            self.collect_finished_jobs(finished.ok());
            if waiting.is_empty() || self.is_paused() {
                break;
            }
        }
        self.unrecorded.schedules.extend(waiting.into_iter().map(|job| job.schedule));
    }

    /// Collects `first` and every other job that has finished, and adjusts the backoff. A job that panicked runs again
    /// when its lease expires.
    fn collect_finished_jobs(&mut self, first: Option<FinishedJob>) {
        let others = std::iter::from_fn(|| self.running.try_join_next()).flatten();
        let finished: Vec<FinishedJob> = first.into_iter().chain(others).collect();
        let has_outage = finished.iter().any(|(_, result)| matches!(result, Err(JobError::Outage(_))));
        if has_outage && !self.is_paused() {
            self.backoff = (self.backoff * 2).clamp(OUTAGE_BACKOFF.start, OUTAGE_BACKOFF.end);
            self.paused_until = Instant::now() + self.backoff.mul_f64(rand::random_range(0.5..1.0));
        } else if !has_outage && !finished.is_empty() {
            self.backoff = Duration::ZERO;
        }
        finished.into_iter().for_each(|job| self.add_completion(job));
    }

    fn add_completion(&mut self, (schedule, result): FinishedJob) {
        let (id, completions) = (schedule.id, &mut self.unrecorded);
        completions.finished_count += 1;
        let (rows, jobs) = match result {
            Ok(JobOutcome::Done) => (None, Vec::new()),
            Ok(JobOutcome::Enqueue(jobs)) => (None, jobs),
            Ok(JobOutcome::WriteAndEnqueue(rows, jobs)) => (Some(rows), jobs),
            Ok(JobOutcome::RunAgainAt(due_at)) => {
                return completions.schedules.push(Schedule { due_at, failure_count: 0, ..schedule });
            }
            Err(error) => {
                tracing::warn!(queue = self.queue.as_str(), id, %error, "a job failed and will be retried");
                let delay_seconds = compute_retry_delay_seconds(&error, schedule.failure_count);
                return completions.schedules.push(Schedule {
                    id,
                    due_at: self.job_queue.database.now().add_seconds(delay_seconds),
                    failure_count: schedule.failure_count + 1,
                    last_error: Some(truncate_chars(&error.to_string(), MAX_ERROR_CHARS).to_owned()),
                });
            }
        };
        completions.deleted_ids.push(id);
        if rows.is_some() || !jobs.is_empty() {
            completions.follow_ups.push(FollowUp { job_id: id, rows, jobs });
        }
    }
}

async fn run_job(registry: Arc<JobRegistry>, job: ClaimedJob) -> FinishedJob {
    let result = timeout(JOB_TIMEOUT, registry.run_job(&job.payload)).await;
    (job.schedule, result.unwrap_or_else(|_| Err(JobError::Outage("No answer came in time.".to_owned()))))
}

/// The delay doubles from 1 s during an outage, and quadruples from 2 s for other failures.
fn compute_retry_delay_seconds(error: &JobError, previous_failure_count: i64) -> i64 {
    let exponent = previous_failure_count.min(16) as u32;
    match error {
        JobError::Outage(_) => 2_i64.pow(exponent).min(2 * MINUTE_SECONDS),
        JobError::Failed(_) => (2 * 4_i64.pow(exponent)).min(6 * HOUR_SECONDS),
    }
}
