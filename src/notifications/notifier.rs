//! Turns the events that inventory commits into emails, webhooks and payment checks.
//!
//! An order event covers many orders, and is handled with a fixed number of queries.

use std::sync::Arc;

use doorbuster_app::{email::Email, i18n::Language};
use doorbuster_domain::{
    digest::compute_fingerprint,
    ids::OrderId,
    order::OrderEvent,
    payment::{PaymentMethod, PaymentState},
    sale::SaleEvent,
};
use serde::{Deserialize, Serialize};
use sqlx::QueryBuilder;
use tokio::sync::Semaphore;

use super::{
    mailer::{Mailer, StaffEmailJob},
    webhooks::{WebhookEvent, publish_events},
};
use crate::{
    catalog::json::SaleJson,
    infra::{
        database::{Database, push_in_list},
        error::{Error, Result},
        job_queue::{Job, JobError, JobOutcome, NewJob, QueueName},
        secret::generate_id,
        shop_settings::ShopSettings,
    },
    inventory::{
        jobs::{AlertJob, CheckPaymentJob, OrderEventJob, SaleEventJob},
        sales::find_sale,
    },
    orders::{Orders, json::OrderJson},
};

const MAX_CONCURRENT_ORDER_EMAILS: usize = 6;
/// An open page claims its offer within this time, and then no email is needed.
const OFFER_EMAIL_DELAY_SECONDS: i64 = 3;

/// The email is rendered when it is sent, so that it is current and the job holds no personal data.
#[derive(Serialize, Deserialize)]
pub struct OrderEmailJob {
    #[serde(rename = "order")]
    pub order_id: OrderId,
    #[serde(rename = "news")]
    pub event: OrderEvent,
}

impl Job for OrderEmailJob {
    const NAME: &str = "order_mail";

    fn queue(&self) -> QueueName {
        match self.event {
            OrderEvent::Expired | OrderEvent::CancelledByShop => QueueName::BulkEmail,
            _ => QueueName::Email,
        }
    }
}

pub struct Notifier {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    orders: Arc<Orders>,
    mailer: Arc<Mailer>,
    /// Limits SMTP connections. More jobs than that run at once, so that they share the read of their orders.
    send_permits: Semaphore,
}

impl Notifier {
    pub fn new(database: Arc<Database>, settings: Arc<ShopSettings>, orders: Arc<Orders>, mailer: Arc<Mailer>) -> Self {
        Self { database, settings, orders, mailer, send_permits: Semaphore::new(MAX_CONCURRENT_ORDER_EMAILS) }
    }

    pub async fn handle_order_event(&self, job: OrderEventJob) -> Result<JobOutcome, JobError> {
        let order_ids: Vec<OrderId> =
            job.numbers.iter().map(|&number| OrderId { sale_id: job.sale_id, number }).collect();
        let mut jobs = self.build_email_jobs(&order_ids, job.event)?;
        jobs.extend(self.build_payment_check_jobs(&job).await?);
        let webhook_events = self.build_webhook_events(&order_ids, job.event).await?;
        Ok(publish_events(&self.settings, &webhook_events, self.database.now(), jobs)?)
    }

    fn build_email_jobs(&self, order_ids: &[OrderId], event: OrderEvent) -> Result<Vec<NewJob>> {
        if !self.mailer.is_configured() || matches!(event, OrderEvent::Held | OrderEvent::Cancelled) {
            return Ok(Vec::new());
        }
        let delay_seconds = if event == OrderEvent::Offered { OFFER_EMAIL_DELAY_SECONDS } else { 0 };
        let due_at = self.database.now().add_seconds(delay_seconds);
        order_ids.iter().map(|&order_id| NewJob::new(&OrderEmailJob { order_id, event }, due_at)).collect()
    }

    /// When a hold ends, its open checkout sessions must stop accepting money. The payment check closes them.
    async fn build_payment_check_jobs(&self, job: &OrderEventJob) -> Result<Vec<NewJob>> {
        if !matches!(job.event, OrderEvent::Paid | OrderEvent::Expired | OrderEvent::Cancelled) {
            return Ok(Vec::new());
        }
        let mut query = QueryBuilder::new("SELECT order_number, number FROM payments WHERE sale_id = ");
        query.push_bind(job.sale_id).push(" AND method = ").push_bind(PaymentMethod::Online);
        query.push(" AND state = ").push_bind(PaymentState::Open).push(" AND order_number IN ");
        push_in_list(&mut query, job.numbers.iter().copied());
        let open_payments = query.build_query_as().fetch_all(self.database.pool()?).await?;
        let build_job = |(number, payment_number)| {
            let order_id = OrderId { sale_id: job.sale_id, number };
            NewJob::new(&CheckPaymentJob { order_id, payment_number, until_settled: false }, self.database.now())
        };
        open_payments.into_iter().map(build_job).collect()
    }

    async fn build_webhook_events(&self, order_ids: &[OrderId], event: OrderEvent) -> Result<Vec<WebhookEvent>> {
        let Some(name) = get_order_webhook_name(event).filter(|_| self.settings.has_webhooks()) else {
            return Ok(Vec::new());
        };
        let mut events = Vec::new();
        for summary in self.orders.load_summaries(order_ids).await? {
            let shopper_id = Some(summary.order.shopper_id);
            let data = serde_json::to_value(OrderJson::from(summary))?;
            events.push(WebhookEvent { id: generate_id(), name, shopper_id, data });
        }
        Ok(events)
    }

    /// `Opened` and `Ended` are enqueued in advance, so they are published only if the sale still has that time.
    pub async fn handle_sale_event(&self, job: SaleEventJob) -> Result<JobOutcome, JobError> {
        let SaleEventJob { sale_id, event, at } = job;
        let mut connection = self.database.pool()?.acquire().await?;
        let sale = match find_sale(&mut connection, sale_id).await {
            Err(Error::NotFound) => return Ok(JobOutcome::Done),
            sale => sale?,
        };
        let is_current = match event {
            SaleEvent::Opened => sale.terms.published && sale.terms.window.start_time == at,
            SaleEvent::Ended => sale.terms.published && sale.terms.window.end_time == at,
            SaleEvent::Published | SaleEvent::Updated | SaleEvent::SoldOut => true,
        };
        if !is_current {
            return Ok(JobOutcome::Done);
        }
        let (name, now) = (<&str>::from(event), self.database.now());
        let webhook_event = WebhookEvent {
            id: compute_fingerprint(name.as_bytes(), format!(" {sale_id} {at}").as_bytes()),
            name,
            shopper_id: None,
            data: serde_json::to_value(SaleJson::new(&sale, now.max(at))).map_err(Error::from)?,
        };
        Ok(publish_events(&self.settings, &[webhook_event], now, Vec::new())?)
    }

    /// Enqueues an email to each owner.
    pub async fn handle_alert(&self, job: AlertJob) -> Result<JobOutcome, JobError> {
        if !self.mailer.is_configured() {
            return Ok(JobOutcome::Done);
        }
        let owner_emails: Vec<String> =
            sqlx::query_scalar("SELECT email FROM staff WHERE role = 'owner'").fetch_all(self.database.pool()?).await?;
        let order_url = self.settings.site().url(&format!("/admin/orders/{}", job.order_id));
        let email =
            Email::new(format!("Order {} needs a look", job.order_id), job.text).with_link("Open the order", order_url);
        let build_job = |to| NewJob::new(&StaffEmailJob { to, email: email.clone() }, self.database.now());
        Ok(JobOutcome::Enqueue(owner_emails.into_iter().map(build_job).collect::<Result<_>>()?))
    }

    pub async fn send_order_email(&self, job: OrderEmailJob) -> Result<JobOutcome, JobError> {
        let details = self.orders.load_details(job.order_id).await?;
        let site = self.settings.site();
        let language = Language::negotiate(&site.profile, [details.summary.language.as_str()]);
        match language.with_locale(|| Email::for_order_event(&site, &details, job.event)) {
            Some(email) => {
                let _permit = self.send_permits.acquire().await.map_err(Error::internal)?;
                self.mailer.send(&details.summary.email, email).await
            }
            None => Ok(JobOutcome::Done),
        }
    }
}

fn get_order_webhook_name(event: OrderEvent) -> Option<&'static str> {
    match event {
        OrderEvent::Held | OrderEvent::Offered => Some("order.held"),
        OrderEvent::Paid => Some("order.paid"),
        OrderEvent::Shipped | OrderEvent::TrackingChanged => Some("order.shipped"),
        OrderEvent::Expired => Some("order.expired"),
        OrderEvent::Cancelled => Some("order.cancelled"),
        OrderEvent::Refunded(_) => Some("order.refunded"),
        OrderEvent::PayLater | OrderEvent::CancelledByShop | OrderEvent::PaymentUnapplied(_) => None,
    }
}
