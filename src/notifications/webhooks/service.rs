//! Sends webhook deliveries, and lets owners manage endpoints and the delivery log.

use std::{cmp::Reverse, sync::Arc};

use doorbuster_app::admin::models::{WebhookDelivery, WebhookEndpoint};
use doorbuster_domain::{
    role::Role,
    text::truncate_chars,
    time::{DAY_SECONDS, Timestamp},
};
use reqwest::StatusCode;
use sqlx::FromRow;
use url::Url;

use super::{events::WebhookJob, signature, target};
use crate::{
    identity::Operator,
    infra::{
        database::Database,
        error::{Error, Result},
        job_queue::{JobError, JobOutcome, JobQueue, NewJob, insert_jobs},
        shop_settings::{SettingsChange, ShopSettings},
    },
};

const MAX_ENDPOINTS: usize = 10;
const MAX_URL_BYTES: usize = 2000;
const MAX_LISTED_DELIVERIES: usize = 100;
const MAX_OUTCOME_CHARS: usize = 500;
/// With the job queue's retry delays, these span about three days.
const MAX_ATTEMPTS: i64 = 18;
const RETENTION_SECONDS: i64 = 30 * DAY_SECONDS;

pub struct Webhooks {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    job_queue: Arc<JobQueue>,
    client: reqwest::Client,
    allow_private_addresses: bool,
}

#[derive(FromRow)]
struct PendingDelivery {
    id: i64,
    url: String,
    secret: String,
    body: String,
    attempts: i64,
}

#[derive(FromRow)]
struct DeliveryLogRow {
    id: i64,
    endpoint_id: i64,
    event: String,
    created_at: Timestamp,
    attempts: i64,
    outcome: String,
}

impl Webhooks {
    pub fn new(
        database: Arc<Database>,
        settings: Arc<ShopSettings>,
        job_queue: Arc<JobQueue>,
        allow_private_addresses: bool,
    ) -> anyhow::Result<Self> {
        let client = target::build_client(allow_private_addresses)?;
        Ok(Self { database, settings, job_queue, client, allow_private_addresses })
    }

    /// Makes one attempt, unless the delivery has succeeded or has been deleted.
    pub async fn deliver(&self, job: WebhookJob) -> Result<JobOutcome, JobError> {
        let delivery: Option<PendingDelivery> = sqlx::query_as(
            "SELECT deliveries.id, url, secret, body, attempts FROM webhook_deliveries AS deliveries \
             JOIN webhook_endpoints AS endpoints ON endpoints.id = endpoint_id \
             WHERE deliveries.id = ? AND NOT delivered",
        )
        .bind(job.delivery_id)
        .fetch_optional(self.database.pool()?)
        .await?;
        let Some(delivery) = delivery else { return Ok(JobOutcome::Done) };
        let is_last_attempt = delivery.attempts + 1 >= MAX_ATTEMPTS;
        let (is_delivered, outcome) = match self.send_request(delivery).await {
            Ok(status) => (status.is_success(), status.to_string()),
            Err(error) => (false, format!("{error:#}")),
        };
        sqlx::query("UPDATE webhook_deliveries SET attempts = attempts + 1, delivered = ?, outcome = ? WHERE id = ?")
            .bind(is_delivered)
            .bind(truncate_chars(&outcome, MAX_OUTCOME_CHARS))
            .bind(job.delivery_id)
            .execute(self.database.pool()?)
            .await?;
        if is_delivered || is_last_attempt { Ok(JobOutcome::Done) } else { Err(JobError::Failed(outcome)) }
    }

    async fn send_request(&self, delivery: PendingDelivery) -> anyhow::Result<StatusCode> {
        let url = Url::parse(&delivery.url)?;
        target::validate_url(&url, self.allow_private_addresses).map_err(anyhow::Error::msg)?;
        let message_id = format!("msg_{:x}", delivery.id);
        let unix_seconds = self.database.now().0 / 1000;
        let signature = signature::compute_signature(&delivery.secret, &message_id, unix_seconds, &delivery.body)?;
        let request = self
            .client
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", message_id)
            .header("webhook-timestamp", unix_seconds)
            .header("webhook-signature", signature)
            .body(delivery.body);
        // Errors are logged, and the URL may contain a token.
        Ok(request.send().await.map_err(reqwest::Error::without_url)?.status())
    }

    pub fn list_endpoints(&self, operator: &Operator) -> Result<Vec<WebhookEndpoint>> {
        operator.require_role(Role::Owner)?;
        Ok(self.settings.webhook_endpoints().to_vec())
    }

    pub async fn add_endpoint(&self, operator: &Operator, input: &str) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let url = Url::parse(input).ok().filter(|url| url.as_str().len() <= MAX_URL_BYTES);
        let url = url.ok_or_else(|| Error::invalid("url", target::INVALID_URL_MESSAGE))?;
        target::validate_url(&url, self.allow_private_addresses).map_err(|message| Error::invalid("url", message))?;
        if self.settings.webhook_endpoints().len() >= MAX_ENDPOINTS {
            return Err(Error::invalid("url", format!("A shop can have {MAX_ENDPOINTS} endpoints.")));
        }
        let change = SettingsChange::AddWebhookEndpoint { url: url.as_str(), secret: &signature::generate_secret() };
        let description = format!("Added a webhook endpoint at {}", url.host_str().unwrap_or_default());
        self.settings.commit_change(change, &operator.name, &description).await
    }

    /// Also deletes the endpoint's deliveries.
    pub async fn remove_endpoint(&self, operator: &Operator, id: i64) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let change = SettingsChange::RemoveWebhookEndpoint { id };
        self.settings.commit_change(change, &operator.name, &format!("Removed webhook endpoint {id}")).await
    }

    /// Returns the latest deliveries, newest first.
    pub async fn list_deliveries(&self, operator: &Operator, only_undelivered: bool) -> Result<Vec<WebhookDelivery>> {
        let endpoints = self.list_endpoints(operator)?;
        let mut deliveries = Vec::new();
        // The index is ordered by `created_at` only within one value of `delivered`, so each value needs a query.
        for &is_delivered in if only_undelivered { &[false][..] } else { &[false, true] } {
            let rows: Vec<DeliveryLogRow> = sqlx::query_as(
                "SELECT id, endpoint_id, event, created_at, attempts, outcome FROM webhook_deliveries \
                 WHERE delivered = ? ORDER BY created_at DESC LIMIT ?",
            )
            .bind(is_delivered)
            .bind(MAX_LISTED_DELIVERIES as i64)
            .fetch_all(self.database.pool()?)
            .await?;
            for row in rows {
                let endpoint = endpoints.iter().find(|endpoint| endpoint.id == row.endpoint_id);
                deliveries.push(WebhookDelivery {
                    id: row.id,
                    url: endpoint.map(|endpoint| endpoint.url.clone()).unwrap_or_default(),
                    event: row.event,
                    created_at: row.created_at,
                    attempt_count: row.attempts,
                    is_delivered,
                    last_outcome: row.outcome,
                });
            }
        }
        deliveries.sort_by_key(|delivery| Reverse(delivery.created_at));
        deliveries.truncate(MAX_LISTED_DELIVERIES);
        Ok(deliveries)
    }

    /// Sends the delivery again, with the same `webhook-id` and body.
    pub async fn resend(&self, operator: &Operator, delivery_id: i64) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let jobs = [NewJob::new(&WebhookJob { delivery_id }, self.database.now())?];
        let mut transaction = self.database.begin().await?;
        sqlx::query("UPDATE webhook_deliveries SET delivered = FALSE WHERE id = ?")
            .bind(delivery_id)
            .execute(&mut *transaction)
            .await?;
        insert_jobs(&mut transaction, &jobs).await?;
        transaction.commit().await?;
        self.job_queue.notify(&jobs);
        Ok(())
    }

    pub async fn delete_old_deliveries(&self) -> Result<()> {
        // Listing both values of `delivered` lets MySQL use the index.
        sqlx::query("DELETE FROM webhook_deliveries WHERE delivered IN (TRUE, FALSE) AND created_at < ? LIMIT 50000")
            .bind(self.database.now().add_seconds(-RETENTION_SECONDS))
            .execute(self.database.pool()?)
            .await?;
        Ok(())
    }
}
