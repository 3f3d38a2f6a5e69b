//! Maps stored job names to handlers.

use std::collections::HashMap;

use futures_util::{FutureExt, future::BoxFuture};

use super::job::{Job, JobError, JobOutcome, parse_job_name};

type RunningJob = BoxFuture<'static, Result<JobOutcome, JobError>>;

/// Returns `None` if it cannot parse the payload.
type Handler = Box<dyn Fn(&str) -> Option<RunningJob> + Send + Sync>;

#[derive(Default)]
pub struct JobRegistry {
    handlers: HashMap<&'static str, Handler>,
}

impl JobRegistry {
    /// Panics if `J::NAME` already has a handler.
    pub fn register<J: Job, Running>(&mut self, handle: impl Fn(J) -> Running + Send + Sync + 'static)
    where
        Running: Future<Output = Result<JobOutcome, JobError>> + Send + 'static,
    {
        let handler: Handler = Box::new(move |payload| Some(handle(serde_json::from_str(payload).ok()?).boxed()));
        assert!(self.handlers.insert(J::NAME, handler).is_none(), "two handlers for the job name {}", J::NAME);
    }

    pub(super) async fn run_job(&self, payload: &str) -> Result<JobOutcome, JobError> {
        let running = parse_job_name(payload).and_then(|name| self.handlers.get(name)?(payload));
        running.ok_or_else(|| JobError::Failed("This task needs a newer release of Doorbuster.".to_owned()))?.await
    }
}
