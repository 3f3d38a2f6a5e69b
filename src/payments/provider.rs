//! The interface of a payment provider. Only background jobs send it requests, so a slow provider delays no sale.

use doorbuster_domain::{
    amounts::Money,
    currency::Currency,
    ids::OrderId,
    payment::{CheckoutSession, PaymentStatus, RefundReport},
    time::Timestamp,
};

use crate::infra::{error::Result, job_queue::JobError};

/// One attempt to collect an order's total.
pub struct PaymentRequest<'a> {
    /// Identifies the attempt permanently.
    pub idempotency_key: String,
    pub order_id: OrderId,
    pub title: String,
    pub amount: Money,
    pub currency: Currency,
    pub email: &'a str,
    /// Where the shopper is redirected after paying.
    pub success_url: String,
    /// Where the shopper is redirected on leaving without paying.
    pub cancel_url: String,
}

/// A refund of any payment on the provider's account.
pub struct RecentRefund {
    pub charge: String,
    pub reference: String,
    pub is_done: bool,
}

/// The object that a webhook is about. An id that it lacks is empty.
pub struct WebhookEvent {
    pub reference: String,
    pub charge: String,
    pub is_paid_checkout: bool,
    /// `None` if the currency is unknown.
    pub total: Option<(Currency, Money)>,
}

#[async_trait::async_trait]
pub trait Provider: Send + Sync {
    /// Returns false if the credentials are for the provider's test environment.
    fn is_live(&self) -> bool;

    fn has_webhook_secret(&self) -> bool;

    /// Fails with `Malformed` unless `signature` is recent and valid for `body`.
    fn parse_webhook(&self, signature: &str, body: &[u8], now: Timestamp) -> Result<WebhookEvent>;

    /// The inner error is the provider's reason for declining.
    async fn create_checkout(&self, request: &PaymentRequest) -> Result<Result<CheckoutSession, String>, JobError>;

    async fn fetch_status(&self, request: &PaymentRequest, reference: &str) -> Result<PaymentStatus, JobError>;

    /// Stops a checkout from accepting a payment. It has no effect on one that is no longer open.
    async fn close_checkout(&self, reference: &str) -> Result<(), JobError>;

    /// Returns the oldest first.
    async fn list_refunds(&self, request: &PaymentRequest, charge: &str) -> Result<Vec<RefundReport>, JobError>;

    async fn list_refunds_since(&self, since: Timestamp) -> Result<Vec<RecentRefund>, JobError>;

    async fn create_refund(
        &self,
        request: &PaymentRequest,
        charge: &str,
        refund_number: i64,
        amount: Money,
    ) -> Result<RefundReport, JobError>;
}
