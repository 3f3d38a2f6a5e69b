//! The transactional outbox: jobs are stored with the change that causes them, and retried until they succeed.
//!
//! Delivery is at least once: if a process dies between running a job and deleting it, the job runs again. This module
//! knows no payload type and no handler. Features implement [`Job`], and handlers are added to a [`JobRegistry`].

mod job;
mod limits;
mod queue;
mod registry;
mod store;
mod worker;

pub use self::{
    job::{FollowUpWrite, Job, JobError, JobOutcome, NewJob, Priority, QueueName, parse_job},
    queue::JobQueue,
    registry::JobRegistry,
    store::{MERGE_DUPLICATE_JOBS, insert_jobs},
    worker::Worker,
};
