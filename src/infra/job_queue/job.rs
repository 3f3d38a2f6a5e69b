//! Jobs, their stored form, and the results of running them.

use async_trait::async_trait;
use doorbuster_domain::time::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::MySqlConnection;
use strum::{EnumCount, EnumIter, IntoStaticStr};

use crate::infra::error::{Error, Result};

/// A job's payload. It is stored as a JSON object, so its field names never change and new fields need defaults.
pub trait Job: Serialize + DeserializeOwned {
    /// Stored as the payload's `kind` field. It selects the handler.
    const NAME: &str;

    fn queue(&self) -> QueueName;

    fn priority(&self) -> Priority {
        Priority::Normal
    }

    /// Jobs with equal keys merge while they wait for their first run, and keep the earlier due time. A job that has
    /// been claimed absorbs no duplicate. Keys are global, and have at most 100 characters.
    fn deduplication_key(&self) -> Option<String> {
        None
    }
}

/// Each queue has its own worker, so that a backlog in one delays no other.
#[derive(Clone, Copy, Debug, PartialEq, EnumCount, EnumIter, IntoStaticStr)]
pub enum QueueName {
    #[strum(serialize = "codes")]
    Codes,
    #[strum(serialize = "mail")]
    Email,
    #[strum(serialize = "bulk_mail")]
    BulkEmail,
    #[strum(serialize = "news")]
    Events,
    #[strum(serialize = "checkouts")]
    Checkouts,
    #[strum(serialize = "payments")]
    Payments,
    #[strum(serialize = "webhooks")]
    Webhooks,
}

impl QueueName {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// A process without a mail server leaves these queues to other processes.
    pub fn requires_mailer(self) -> bool {
        matches!(self, Self::Codes | Self::Email | Self::BulkEmail)
    }
}

/// Among the due jobs of a queue, those of a higher priority are claimed first. The discriminant is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Normal = 0,
    High = 1,
}

/// A job that is ready to be inserted.
#[derive(Clone, Debug)]
pub struct NewJob {
    pub queue: QueueName,
    /// JSON, with the job's name as `kind`.
    pub payload: String,
    pub due_at: Timestamp,
    pub priority: Priority,
    pub deduplication_key: Option<String>,
}

impl NewJob {
    pub fn new<J: Job>(job: &J, due_at: Timestamp) -> Result<Self> {
        #[derive(Serialize)]
        struct TaggedPayload<'a, Fields> {
            kind: &'static str,
            #[serde(flatten)]
            fields: &'a Fields,
        }
        Ok(Self {
            queue: job.queue(),
            payload: serde_json::to_string(&TaggedPayload { kind: J::NAME, fields: job })?,
            due_at,
            priority: job.priority(),
            deduplication_key: job.deduplication_key(),
        })
    }
}

pub(super) fn parse_job_name(payload: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct Tag<'a> {
        kind: &'a str,
    }
    serde_json::from_str::<Tag>(payload).ok().map(|tag| tag.kind)
}

/// Returns `None` unless `payload` is a stored `J`.
pub fn parse_job<J: Job>(payload: &str) -> Option<J> {
    parse_job_name(payload).filter(|name| *name == J::NAME).and_then(|_| serde_json::from_str(payload).ok())
}

/// The result of a job that succeeded. Follow-up work commits with the job's deletion, and so takes effect once even if
/// the job runs twice.
pub enum JobOutcome {
    Done,
    /// Done, with follow-up jobs.
    Enqueue(Vec<NewJob>),
    /// Done, with follow-up jobs and the rows that they read.
    WriteAndEnqueue(Box<dyn FollowUpWrite>, Vec<NewJob>),
    RunAgainAt(Timestamp),
}

/// Rows to insert in the transaction that deletes a finished job.
#[async_trait]
pub trait FollowUpWrite: Send + Sync {
    async fn write(&self, connection: &mut MySqlConnection) -> Result<()>;
}

/// The reason that a job must be retried. Staff see the message.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// A service is unavailable or overloaded, so the whole queue backs off.
    #[error("{0}")]
    Outage(String),
    /// The failure concerns this job alone.
    #[error("{0}")]
    Failed(String),
}

impl From<Error> for JobError {
    fn from(error: Error) -> Self {
        if error == Error::Busy { Self::Outage(error.to_string()) } else { Self::Failed(error.to_string()) }
    }
}

impl From<sqlx::Error> for JobError {
    fn from(error: sqlx::Error) -> Self {
        Error::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct ExampleJob {
        number: i64,
    }

    impl Job for ExampleJob {
        const NAME: &str = "example";

        fn queue(&self) -> QueueName {
            QueueName::Events
        }
    }

    #[test]
    fn a_payload_is_tagged_with_its_name_and_parses_only_as_that_job() {
        let payload = NewJob::new(&ExampleJob { number: 7 }, Timestamp(0)).unwrap().payload;
        assert_eq!(payload, r#"{"kind":"example","number":7}"#);
        assert_eq!(parse_job(&payload), Some(ExampleJob { number: 7 }));
        assert_eq!(parse_job::<ExampleJob>(r#"{"kind":"other","number":7}"#), None);
    }

    #[test]
    fn stored_queue_names_are_stable() {
        let names: Vec<&str> = QueueName::iter().map(QueueName::as_str).collect();
        assert_eq!(names, ["codes", "mail", "bulk_mail", "news", "checkouts", "payments", "webhooks"]);
    }
}
