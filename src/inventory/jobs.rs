//! The jobs that commits enqueue. Their handlers are in `notifications` and `payments`.

use doorbuster_domain::{
    ids::{OrderId, SaleId},
    inventory::{ProviderCall, SaleChanges},
    order::OrderEvent,
    sale::{SaleEvent, Terms},
    time::Timestamp,
};
use serde::{Deserialize, Serialize};

use crate::infra::{
    error::Result,
    job_queue::{Job, NewJob, Priority, QueueName},
};

/// A job's webhooks, for every endpoint, must fit in one of MariaDB's 16 MB packets.
const MAX_ORDERS_PER_JOB: usize = 250;
/// The emails about more expiries than this are delayed, so that putting the units back on sale goes first.
const MAX_PROMPT_EXPIRIES: usize = 200;
const BULK_EXPIRY_DELAY_SECONDS: i64 = 30;

/// Fans out into an email and webhooks for each order.
#[derive(Serialize, Deserialize)]
pub struct OrderEventJob {
    #[serde(rename = "sale")]
    pub sale_id: SaleId,
    #[serde(rename = "news")]
    pub event: OrderEvent,
    pub numbers: Vec<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct SaleEventJob {
    #[serde(rename = "sale")]
    pub sale_id: SaleId,
    pub event: SaleEvent,
    pub at: Timestamp,
}

/// Fans out into an email to each owner.
#[derive(Serialize, Deserialize)]
pub struct AlertJob {
    #[serde(rename = "order")]
    pub order_id: OrderId,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct OpenCheckoutJob {
    #[serde(rename = "order")]
    pub order_id: OrderId,
    #[serde(rename = "payment")]
    pub payment_number: i64,
}

#[derive(Serialize, Deserialize)]
pub struct CheckPaymentJob {
    #[serde(rename = "order")]
    pub order_id: OrderId,
    #[serde(rename = "payment")]
    pub payment_number: i64,
    /// Whether the job repeats until the payment and its refunds are settled.
    pub until_settled: bool,
}

macro_rules! impl_jobs {
    ($($job:ty: $name:literal in $queue:ident),*) => {$(
        impl Job for $job {
            const NAME: &str = $name;

            fn queue(&self) -> QueueName {
                QueueName::$queue
            }
        }
    )*};
}

impl_jobs!(
    OrderEventJob: "order_news" in Events,
    SaleEventJob: "sale_news" in Events,
    AlertJob: "alert" in Events,
    OpenCheckoutJob: "checkout" in Checkouts
);

/// A single check follows a webhook or a shopper's return, so it goes ahead of routine polls and merges with its repeats.
impl Job for CheckPaymentJob {
    const NAME: &str = "payment";

    fn queue(&self) -> QueueName {
        QueueName::Payments
    }

    fn priority(&self) -> Priority {
        if self.until_settled { Priority::Normal } else { Priority::High }
    }

    fn deduplication_key(&self) -> Option<String> {
        (!self.until_settled).then(|| format!("payment:{}:{}", self.order_id, self.payment_number))
    }
}

/// The opening and the end are enqueued even without a webhook endpoint, since one may be added before they are due.
pub fn build_sale_event_jobs(
    sale_id: SaleId,
    old: Terms,
    new: Terms,
    has_webhooks: bool,
    now: Timestamp,
) -> Result<Vec<NewJob>> {
    let is_newly_published = new.published && !old.published;
    let mut events = Vec::new();
    if has_webhooks && (old.published || new.published) {
        events.push((if is_newly_published { SaleEvent::Published } else { SaleEvent::Updated }, now));
    }
    if is_newly_published || (new.published && new.window.start_time != old.window.start_time) {
        events.push((SaleEvent::Opened, new.window.start_time));
    }
    if is_newly_published || (new.published && new.window.end_time != old.window.end_time) {
        events.push((SaleEvent::Ended, new.window.end_time));
    }
    events.into_iter().map(|(event, at)| NewJob::new(&SaleEventJob { sale_id, event, at }, at.max(now))).collect()
}

/// Returns the jobs to commit with `sale`. Orders with the same event share a job.
pub(super) fn build_jobs(sale: &SaleChanges, has_webhooks: bool) -> Result<Vec<NewJob>> {
    let (sale_id, now, changes) = (sale.after.sale_id, sale.now, &sale.changes);
    let mut jobs = Vec::new();
    if sale.after.terms.rehearsal {
        return Ok(jobs);
    }
    for (&event, numbers) in changes.events.iter().filter(|(event, _)| has_webhooks || **event != OrderEvent::Held) {
        let is_bulk_expiry = event == OrderEvent::Expired && numbers.len() > MAX_PROMPT_EXPIRIES;
        let due_at = now.add_seconds(if is_bulk_expiry { BULK_EXPIRY_DELAY_SECONDS } else { 0 });
        for numbers in numbers.chunks(MAX_ORDERS_PER_JOB) {
            jobs.push(NewJob::new(&OrderEventJob { sale_id, event, numbers: numbers.to_vec() }, due_at)?);
        }
    }
    if has_webhooks && sale.has_sold_out() {
        jobs.push(NewJob::new(&SaleEventJob { sale_id, event: SaleEvent::SoldOut, at: now }, now)?);
    }
    if changes.is_edited {
        jobs.extend(build_sale_event_jobs(sale_id, sale.before.terms, sale.after.terms, has_webhooks, now)?);
    }
    for alert in &changes.alerts {
        let order_id = OrderId { sale_id, number: alert.order_number };
        jobs.push(NewJob::new(&AlertJob { order_id, text: alert.text.clone() }, now)?);
    }
    for &(number, call) in &changes.provider_calls {
        let order_id = OrderId { sale_id, number };
        jobs.push(match call {
            ProviderCall::OpenCheckout { payment_number } => {
                NewJob::new(&OpenCheckoutJob { order_id, payment_number }, now)
            }
            ProviderCall::Refund { payment_number } => {
                NewJob::new(&CheckPaymentJob { order_id, payment_number, until_settled: true }, now)
            }
        }?);
    }
    Ok(jobs)
}
