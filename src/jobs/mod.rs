//! The background work of a serving process: periodic jobs, and the workers of the job queue.

mod scheduler;
mod workers;

pub use self::{scheduler::start_scheduler, workers::start_workers};
