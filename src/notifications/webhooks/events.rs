//! Turns each event into one stored delivery and one job for each endpoint.

use async_trait::async_trait;
use doorbuster_domain::{ids::ShopperId, time::Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{MySqlConnection, QueryBuilder};

use crate::infra::{
    error::Result,
    job_queue::{FollowUpWrite, Job, JobOutcome, NewJob, QueueName},
    shop_settings::ShopSettings,
};

const MAX_ROWS_PER_INSERT: usize = 500;

pub struct WebhookEvent {
    /// Publishing an id again creates no second delivery.
    pub id: i64,
    pub name: &'static str,
    /// The shopper whose personal data is in `data`, so that erasure finds the delivery.
    pub shopper_id: Option<ShopperId>,
    pub data: Value,
}

#[derive(Serialize, Deserialize)]
pub struct WebhookJob {
    #[serde(rename = "delivery")]
    pub delivery_id: i64,
}

impl Job for WebhookJob {
    const NAME: &str = "webhook";

    fn queue(&self) -> QueueName {
        QueueName::Webhooks
    }
}

struct NewDelivery {
    id: i64,
    endpoint_id: i64,
    event_name: &'static str,
    body: String,
    shopper_id: Option<ShopperId>,
    created_at: Timestamp,
}

#[async_trait]
impl FollowUpWrite for Vec<NewDelivery> {
    async fn write(&self, connection: &mut MySqlConnection) -> Result<()> {
        for chunk in self.chunks(MAX_ROWS_PER_INSERT) {
            let mut query = QueryBuilder::new(
                "INSERT INTO webhook_deliveries (id, endpoint_id, event, body, shopper_id, created_at) ",
            );
            query.push_values(chunk, |mut row, delivery| {
                row.push_bind(delivery.id)
                    .push_bind(delivery.endpoint_id)
                    .push_bind(delivery.event_name)
                    .push_bind(&delivery.body)
                    .push_bind(delivery.shopper_id)
                    .push_bind(delivery.created_at);
            });
            query.push(" ON DUPLICATE KEY UPDATE id = id");
            query.build().persistent(chunk.len() == 1).execute(&mut *connection).await?;
        }
        Ok(())
    }
}

/// Returns the outcome that stores and enqueues the deliveries of `events`, and also enqueues `jobs`.
pub fn publish_events(
    settings: &ShopSettings,
    events: &[WebhookEvent],
    now: Timestamp,
    mut jobs: Vec<NewJob>,
) -> Result<JobOutcome> {
    let endpoints = settings.webhook_endpoints();
    let mut deliveries = Vec::new();
    for event in events {
        let body =
            json!({ "type": event.name, "timestamp": jiff::Timestamp::from(now), "data": event.data }).to_string();
        for endpoint in endpoints.iter() {
            let id = event.id ^ endpoint.id;
            jobs.push(NewJob::new(&WebhookJob { delivery_id: id }, now)?);
            deliveries.push(NewDelivery {
                id,
                endpoint_id: endpoint.id,
                event_name: event.name,
                body: body.clone(),
                shopper_id: event.shopper_id,
                created_at: now,
            });
        }
    }
    Ok(if deliveries.is_empty() {
        JobOutcome::Enqueue(jobs)
    } else {
        JobOutcome::WriteAndEnqueue(Box::new(deliveries), jobs)
    })
}
