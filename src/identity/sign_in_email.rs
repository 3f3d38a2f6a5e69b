//! The job that sends a sign-in code or a one-time link.

use doorbuster_app::email::Email;
use doorbuster_domain::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::infra::job_queue::{Job, QueueName};

/// Holds the rendered email, because only hashes of its code and link are stored elsewhere.
#[derive(Serialize, Deserialize)]
pub struct SignInEmailJob {
    pub to: String,
    #[serde(rename = "letter")]
    pub email: Email,
    /// When the code or link expires. The email is not sent after this time.
    #[serde(rename = "good_until")]
    pub expires_at: Timestamp,
}

impl Job for SignInEmailJob {
    const NAME: &str = "code";

    fn queue(&self) -> QueueName {
        QueueName::Codes
    }
}
