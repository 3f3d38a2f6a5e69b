//! Sends email through the SMTP server, or stores it in the demo's mailbox.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::Context;
use doorbuster_app::{email::Email, site::Site};
use doorbuster_domain::profile::Profile;
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, MultiPart},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    identity::SignInEmailJob,
    infra::{
        config::ShopConfig,
        database::Database,
        job_queue::{Job, JobError, JobOutcome, QueueName},
        secret::generate_token,
        shop_settings::ShopSettings,
    },
};

const MAX_DEMO_EMAILS: usize = 100;
const SMTP_TIMEOUT: Duration = Duration::from_secs(20);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct StaffEmailJob {
    pub to: String,
    #[serde(rename = "letter")]
    pub email: Email,
}

impl Job for StaffEmailJob {
    const NAME: &str = "staff_mail";

    fn queue(&self) -> QueueName {
        QueueName::Email
    }
}

pub struct Mailer {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    backend: Option<Backend>,
    /// The error of the last probe, until an email is accepted.
    probe_error: Mutex<Option<String>>,
}

enum Backend {
    Smtp {
        transport: AsyncSmtpTransport<Tokio1Executor>,
        sender: Mailbox,
    },
    /// Each email with its recipient, newest first.
    DemoMailbox(Mutex<VecDeque<(String, Email)>>),
}

impl Backend {
    fn from_config(config: &ShopConfig, site: &Site) -> anyhow::Result<Option<Self>> {
        if site.has_demo_mailbox {
            return Ok(Some(Self::DemoMailbox(Mutex::default())));
        }
        let Some(url) = &config.smtp_url else {
            tracing::warn!("no mail server is set, so shoppers cannot get sign-in codes; set DOORBUSTER_SMTP_URL");
            return Ok(None);
        };
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url)
            .context("DOORBUSTER_SMTP_URL should look like smtps://USER:PASSWORD@HOST or smtp://HOST:25")?
            .timeout(Some(SMTP_TIMEOUT))
            .build();
        let sender = match &config.mail_from {
            Some(sender) => sender.clone(),
            None => {
                let public_url = url::Url::parse(&site.public_url)?;
                Mailbox::new(None, lettre::Address::new("shop", public_url.domain().unwrap_or("localhost"))?)
            }
        };
        Ok(Some(Self::Smtp { transport, sender }))
    }
}

impl Mailer {
    pub fn new(config: &ShopConfig, settings: Arc<ShopSettings>, database: Arc<Database>) -> anyhow::Result<Self> {
        let backend = Backend::from_config(config, &settings.site())?;
        Ok(Self { database, settings, backend, probe_error: Mutex::default() })
    }

    /// Returns true if there is an SMTP server or a demo mailbox.
    pub fn is_configured(&self) -> bool {
        self.backend.is_some()
    }

    /// Returns each email with its recipient, newest first, or `None` if there is no demo mailbox.
    pub fn list_demo_emails(&self) -> Option<Vec<(String, Email)>> {
        let Some(Backend::DemoMailbox(emails)) = &self.backend else { return None };
        Some(emails.lock().iter().cloned().collect())
    }

    pub fn get_probe_error(&self) -> Option<String> {
        self.probe_error.lock().clone()
    }

    /// Tests whether the SMTP server accepts connections, for the readiness checks.
    pub async fn probe(&self) {
        if let Some(Backend::Smtp { transport, .. }) = &self.backend {
            let error = match tokio::time::timeout(PROBE_TIMEOUT, transport.test_connection()).await {
                Ok(result) => result.err().map(|error| error.to_string()),
                Err(_) => Some("no answer came in ten seconds".to_owned()),
            };
            *self.probe_error.lock() = error;
        }
    }

    pub async fn send_sign_in_email(&self, job: SignInEmailJob) -> Result<JobOutcome, JobError> {
        if self.database.now() >= job.expires_at {
            return Ok(JobOutcome::Done);
        }
        self.send(&job.to, job.email).await
    }

    pub async fn send_staff_email(&self, job: StaffEmailJob) -> Result<JobOutcome, JobError> {
        self.send(&job.to, job.email).await
    }

    /// Sends nothing if `recipient` is empty, as the address of an erased shopper is.
    pub(super) async fn send(&self, recipient: &str, email: Email) -> Result<JobOutcome, JobError> {
        match self.backend.as_ref().ok_or_else(|| JobError::Outage("No mail server is set.".to_owned()))? {
            _ if recipient.is_empty() => {}
            Backend::DemoMailbox(emails) => {
                let mut emails = emails.lock();
                emails.push_front((recipient.to_owned(), email));
                emails.truncate(MAX_DEMO_EMAILS);
            }
            Backend::Smtp { transport, sender } => {
                let message = build_message(sender, &self.settings.site().profile, recipient, &email)
                    .map_err(|error| JobError::Failed(error.to_string()))?;
                transport.send(message).await.map_err(classify_smtp_error)?;
                self.probe_error.lock().take();
            }
        }
        Ok(JobOutcome::Done)
    }
}

fn build_message(sender: &Mailbox, profile: &Profile, recipient: &str, email: &Email) -> anyhow::Result<Message> {
    Ok(Message::builder()
        .from(Mailbox::new(Some(sender.name.as_ref().unwrap_or(&profile.name).clone()), sender.email.clone()))
        .to(Mailbox::new(None, recipient.parse()?))
        .subject(&email.subject)
        .message_id(Some(format!("<{}@{}>", generate_token(), sender.email.domain())))
        .multipart(MultiPart::alternative_plain_html(email.render_text(profile), email.render_html(profile)))?)
}

/// An error is an outage unless it concerns only this message or its recipient.
fn classify_smtp_error(error: lettre::transport::smtp::Error) -> JobError {
    let concerns_message =
        error.is_client() || error.status().is_some_and(|code| matches!(u16::from(code), 450 | 501 | 550..));
    if concerns_message { JobError::Failed(error.to_string()) } else { JobError::Outage(error.to_string()) }
}
