//! Keeps payments and refunds consistent with the provider.
//!
//! A webhook only schedules a check: the status always comes from a request to the provider. An open payment is polled
//! until it is settled, so a lost webhook causes only a delay.

use doorbuster_app::presentation::OrderSummaryExt;
use doorbuster_domain::{
    command::{Actor, OrderAction},
    ids::{OrderId, SaleId},
    order::{OrderDetails, OrderState, OrderSummary},
    payment::{Payment, PaymentStatus, Refund, RefundReport, RefundState},
    text::truncate_chars,
    time::{DAY_SECONDS, MINUTE_SECONDS},
};

use super::{
    Payments,
    provider::{PaymentRequest, Provider},
    stripe,
};
use crate::{
    infra::{
        error::{Error, Result},
        job_queue::{JobError, JobOutcome, NewJob},
    },
    inventory::{
        flags::raise_flag,
        jobs::{CheckPaymentJob, OpenCheckoutJob},
    },
};

const OPEN_POLL_SECONDS: i64 = 30;
const UNSETTLED_POLL_SECONDS: i64 = 10 * MINUTE_SECONDS;
/// As long as the provider retries a webhook.
const REFUND_LOOKBACK_SECONDS: i64 = 3 * DAY_SECONDS;
const MAX_TITLE_CHARS: usize = 250;

impl Payments {
    /// Creates the provider's payment page, and schedules the first check of the payment.
    pub async fn open_checkout(&self, job: OpenCheckoutJob) -> Result<JobOutcome, JobError> {
        let OpenCheckoutJob { order_id, payment_number } = job;
        let provider = self.require_provider()?;
        let details = self.orders.load_details(order_id).await?;
        let (order, payment) = (details.summary.order, get_payment(&details, payment_number)?);
        if payment.reference.is_none() && payment.is_pending() {
            let session = match order.state {
                OrderState::Held => provider.create_checkout(&self.build_request(&details.summary, payment)).await?,
                state => Err(format!("the order was {} before it began", state.code())),
            };
            let action = OrderAction::RecordCheckoutSession { payment_number, session };
            self.inventory.update_order(order_id, Actor::Provider, action).await?;
        }
        let due_at = self.database.now().add_seconds(OPEN_POLL_SECONDS).min(order.expires_at.add_seconds(1));
        let check = CheckPaymentJob { order_id, payment_number, until_settled: true };
        Ok(JobOutcome::Enqueue(vec![NewJob::new(&check, due_at)?]))
    }

    /// Fetches and records the status of a payment and its refunds. It also closes the checkout of an order that is no
    /// longer held, and sends pending refunds.
    pub async fn check_payment(&self, job: CheckPaymentJob) -> Result<JobOutcome, JobError> {
        let CheckPaymentJob { order_id, payment_number, until_settled } = job;
        let provider = self.require_provider()?;
        let details = self.orders.load_details(order_id).await?;
        let (order, payment) = (details.summary.order, get_payment(&details, payment_number)?);
        let Some(reference) = &payment.reference else { return Ok(JobOutcome::Done) };
        let request = self.build_request(&details.summary, payment);

        let mut status = provider.fetch_status(&request, reference).await?;
        if status == PaymentStatus::Open && order.state != OrderState::Held {
            provider.close_checkout(reference).await?;
            status = provider.fetch_status(&request, reference).await?;
        }
        let next_check_at = if status == PaymentStatus::Open {
            let now = self.database.now();
            Some(now.add_seconds(OPEN_POLL_SECONDS).min(order.expires_at.max(now).add_seconds(1)))
        } else {
            let refunds = match &status {
                PaymentStatus::Paid { charge, .. } => {
                    send_pending_refunds(provider, &request, charge, payment_number, &details.refunds).await?
                }
                _ => Vec::new(),
            };
            let action = OrderAction::ApplyPaymentStatus { payment_number, status, refunds };
            let update = self.inventory.update_order(order_id, Actor::Provider, action).await?;
            let is_unsettled = update.unsettled_payments.contains(&payment_number);
            is_unsettled.then(|| self.database.now().add_seconds(UNSETTLED_POLL_SECONDS))
        };
        Ok(next_check_at.filter(|_| until_settled).map_or(JobOutcome::Done, JobOutcome::RunAgainAt))
    }

    /// Schedules a check for a shopper who has returned from the provider.
    ///
    /// It is rate-limited, so that reloading the page cannot fill the queue that confirms everyone's payments.
    pub async fn check_after_return(&self, order_id: OrderId, payment_number: i64) -> Result<()> {
        let key = (order_id, payment_number);
        self.recent_return_checks.get(key, || self.schedule_check(order_id, payment_number)).await
    }

    /// Schedules a check of the payment that the webhook is about, or flags a payment that matches no order.
    pub async fn handle_webhook(&self, signature: &str, body: &[u8]) -> Result<()> {
        let provider = self.get_provider().ok_or_else(stripe::build_signature_error)?;
        let now = self.database.now();
        let event = provider.parse_webhook(signature, body, now)?;
        let is_known = self.schedule_check_by_reference(&event.reference, &event.charge).await?;
        if !is_known && event.is_paid_checkout {
            let total = event.total.map(|(currency, amount)| currency.format(amount));
            let total = total.as_deref().unwrap_or("an unknown currency");
            let description = format!("A payment of {total} matches no order of this shop.");
            let mut connection = self.database.pool()?.acquire().await?;
            raise_flag(&mut connection, None, &event.reference, &event.charge, &description, now).await?;
        }
        Ok(())
    }

    /// Finds refunds that were created or failed at the provider, in case their webhooks were lost.
    pub async fn poll_refunds(&self) -> Result<(), JobError> {
        let Some(provider) = self.get_provider() else { return Ok(()) };
        for refund in provider.list_refunds_since(self.database.now().add_seconds(-REFUND_LOOKBACK_SECONDS)).await? {
            let stored_state: Option<RefundState> = sqlx::query_scalar("SELECT state FROM refunds WHERE reference = ?")
                .bind(refund.reference)
                .fetch_optional(self.database.pool()?)
                .await?;
            if stored_state.is_none_or(|state| state == RefundState::Done && !refund.is_done) {
                self.schedule_check_by_reference("", &refund.charge).await?;
            }
        }
        Ok(())
    }

    async fn schedule_check(&self, order_id: OrderId, payment_number: i64) -> Result<()> {
        let check = CheckPaymentJob { order_id, payment_number, until_settled: false };
        self.job_queue.enqueue(&[NewJob::new(&check, self.database.now())?]).await
    }

    /// Returns false if no payment has `reference` or `charge`.
    async fn schedule_check_by_reference(&self, reference: &str, charge: &str) -> Result<bool> {
        let found: Option<(SaleId, i64, i64)> = sqlx::query_as(
            "SELECT sale_id, order_number, number FROM payments WHERE reference = ? \
             UNION SELECT sale_id, order_number, number FROM payments WHERE charge = ?",
        )
        .bind(reference)
        .bind(charge)
        .fetch_optional(self.database.pool()?)
        .await?;
        if let Some((sale_id, number, payment_number)) = found {
            self.schedule_check(OrderId { sale_id, number }, payment_number).await?;
        }
        Ok(found.is_some())
    }

    fn require_provider(&self) -> Result<&dyn Provider, JobError> {
        self.get_provider().ok_or_else(stripe::build_missing_key_error)
    }

    fn build_request<'a>(&self, summary: &'a OrderSummary, payment: &Payment) -> PaymentRequest<'a> {
        let order_id = summary.order.id;
        let order_url = self.settings.site().url(&summary.path());
        PaymentRequest {
            // The timestamp distinguishes other shops on the same provider account, and a restored backup.
            idempotency_key: format!("doorbuster-{order_id}-{}-{}", payment.number, payment.created_at),
            order_id,
            title: truncate_chars(&summary.describe_goods(), MAX_TITLE_CHARS).to_owned(),
            amount: payment.amount,
            currency: summary.order.currency,
            email: &summary.email,
            success_url: format!("{order_url}/paid"),
            cancel_url: order_url,
        }
    }
}

fn get_payment(details: &OrderDetails, number: i64) -> Result<&Payment> {
    details.payments.iter().find(|payment| payment.number == number).ok_or(Error::NotFound)
}

/// Creates the payment's pending refunds that the provider lacks, and returns all refunds of `charge`.
async fn send_pending_refunds(
    provider: &dyn Provider,
    request: &PaymentRequest<'_>,
    charge: &str,
    payment_number: i64,
    refunds: &[Refund],
) -> Result<Vec<RefundReport>, JobError> {
    // An idempotency key expires after a day, so it alone cannot prevent a duplicate.
    let mut reports = provider.list_refunds(request, charge).await?;
    for refund in refunds {
        let is_pending = refund.payment_number == payment_number && refund.state == RefundState::Pending;
        let is_sent = refund.reference.is_some() || reports.iter().any(|report| report.number == Some(refund.number));
        if is_pending && !is_sent {
            reports.push(provider.create_refund(request, charge, refund.number, refund.amount).await?);
        }
    }
    Ok(reports)
}
