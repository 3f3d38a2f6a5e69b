//! The client of Stripe Checkout.

mod amounts;
mod objects;

use std::time::Duration;

use doorbuster_domain::{
    amounts::Money,
    payment::{CheckoutSession, PaymentStatus, RefundReport, RefundStatus},
    time::Timestamp,
};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use sha2::Sha256;

use self::{
    amounts::to_stripe_units,
    objects::{ErrorResponse, Event, Refund, RefundPage, Session},
};
use super::provider::{PaymentRequest, Provider, RecentRefund, WebhookEvent};
use crate::infra::{
    config::ShopConfig,
    error::{Error, Result},
    job_queue::JobError,
    secret::generate_token,
};

pub const NAME: &str = "Stripe";
const API_VERSION: &str = "2026-12-16.endive";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const SIGNATURE_TOLERANCE_SECONDS: u64 = 300;

/// The error is Stripe's reason for declining a request that must not be retried.
type ApiResult<Object> = Result<Object, String>;

pub struct Stripe {
    client: reqwest::Client,
    api_url: String,
    secret_key: String,
    webhook_secret: Option<String>,
}

impl Stripe {
    /// Returns `None` if `config` has no secret key.
    pub fn from_config(config: &ShopConfig) -> anyhow::Result<Option<Self>> {
        let Some(secret_key) = config.stripe_secret_key.clone().filter(|key| !key.is_empty()) else {
            return Ok(None);
        };
        let client = reqwest::Client::builder().timeout(REQUEST_TIMEOUT).build()?;
        let webhook_secret = config.stripe_webhook_secret.clone().filter(|secret| !secret.is_empty());
        Ok(Some(Self { client, api_url: config.stripe_api_url.clone(), secret_key, webhook_secret }))
    }

    /// `header` is the value of `Stripe-Signature`.
    fn is_signature_valid(&self, header: &str, body: &[u8], now: Timestamp) -> bool {
        let list_values =
            |prefix: &'static str| header.split(',').filter_map(move |part| part.trim().strip_prefix(prefix));
        let Some((secret, signed_at)) = self.webhook_secret.as_ref().zip(list_values("t=").next()) else {
            return false;
        };
        let Ok(mac) = Hmac::<Sha256>::new_from_slice(secret.as_bytes()) else { return false };
        let mac = mac.chain_update(signed_at).chain_update(".").chain_update(body);
        signed_at.parse::<i64>().is_ok_and(|seconds| seconds.abs_diff(now.0 / 1000) <= SIGNATURE_TOLERANCE_SECONDS)
            && list_values("v1=")
                .filter_map(|signature| hex::decode(signature).ok())
                .any(|signature| mac.clone().verify_slice(&signature).is_ok())
    }

    /// Reads every page of the refunds that match the query parameter `filter`, newest first.
    async fn fetch_refunds(&self, filter: (&str, &str)) -> Result<Vec<Refund>, JobError> {
        let mut refunds: Vec<Refund> = Vec::new();
        loop {
            let cursor = refunds.last().map(|refund| ("starting_after", refund.id.as_str()));
            let request = self.build_request(Method::GET, "refunds").query(&[filter, ("limit", "100")]);
            let request = request.query(cursor.as_slice());
            let page: RefundPage = send_request(request).await?.map_err(JobError::Failed)?;
            refunds.extend(page.data.unwrap_or_default());
            if page.has_more != Some(true) {
                return Ok(refunds);
            }
        }
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}/v1/{path}", self.api_url))
            .bearer_auth(&self.secret_key)
            .header("Stripe-Version", API_VERSION)
    }
}

#[async_trait::async_trait]
impl Provider for Stripe {
    fn is_live(&self) -> bool {
        !self.secret_key.contains("_test_")
    }

    fn has_webhook_secret(&self) -> bool {
        self.webhook_secret.is_some()
    }

    fn parse_webhook(&self, signature: &str, body: &[u8], now: Timestamp) -> Result<WebhookEvent> {
        if !self.is_signature_valid(signature, body, now) {
            return Err(build_signature_error());
        }
        let event = match serde_json::from_slice(body) {
            Ok(event) => event,
            // An event of another shape is about no payment. Rejecting it would only make Stripe send it again.
            Err(error) if error.is_data() => Event::default(),
            Err(_) => return Err(Error::Malformed("The body is not JSON.".to_owned())),
        };
        Ok(event.into_webhook_event())
    }

    async fn create_checkout(&self, request: &PaymentRequest) -> Result<Result<CheckoutSession, String>, JobError> {
        let amount = match to_stripe_units(request.currency, request.amount) {
            Ok(units) => units.to_string(),
            Err(reason) => return Ok(Err(reason)),
        };
        let (order_id, currency) = (request.order_id.to_string(), request.currency.code().to_lowercase());
        let fields = [
            ("mode", "payment"),
            ("client_reference_id", &order_id),
            ("payment_intent_data[metadata][doorbuster_order]", &order_id),
            ("customer_email", request.email),
            ("success_url", &request.success_url),
            ("cancel_url", &request.cancel_url),
            ("line_items[0][quantity]", "1"),
            ("line_items[0][price_data][currency]", &currency),
            ("line_items[0][price_data][unit_amount]", &amount),
            ("line_items[0][price_data][product_data][name]", &request.title),
        ];
        let post_session = |key: &str| {
            self.build_request(Method::POST, "checkout/sessions").header("Idempotency-Key", key).form(&fields).send()
        };
        let mut response = post_session(&request.idempotency_key).await.map_err(convert_transport_error)?;
        // Stripe replays a 500 until its key expires. A new key is safe: nobody was shown the first session's URL.
        if response.status().is_server_error() && response.headers().contains_key("idempotent-replayed") {
            response = post_session(&generate_token()).await.map_err(convert_transport_error)?;
        }
        Ok(parse_response(response).await?.map(Session::into_checkout_session))
    }

    async fn fetch_status(&self, request: &PaymentRequest, reference: &str) -> Result<PaymentStatus, JobError> {
        let http_request = self
            .build_request(Method::GET, &format!("checkout/sessions/{reference}"))
            .query(&[("expand[]", "payment_intent")]);
        let session: Session = send_request(http_request).await?.map_err(JobError::Failed)?;
        Ok(session.into_payment_status(request.currency))
    }

    async fn close_checkout(&self, reference: &str) -> Result<(), JobError> {
        let request = self.build_request(Method::POST, &format!("checkout/sessions/{reference}/expire"));
        // Stripe declines if the session is no longer open, and the next status shows why.
        send_request::<IgnoredAny>(request).await.map(drop)
    }

    async fn list_refunds(&self, request: &PaymentRequest, charge: &str) -> Result<Vec<RefundReport>, JobError> {
        let refunds = self.fetch_refunds(("payment_intent", charge)).await?;
        Ok(refunds.into_iter().rev().map(|refund| refund.into_report(request.currency)).collect())
    }

    async fn list_refunds_since(&self, since: Timestamp) -> Result<Vec<RecentRefund>, JobError> {
        let refunds = self.fetch_refunds(("created[gte]", &(since.0 / 1000).to_string())).await?;
        Ok(refunds.into_iter().map(Refund::into_recent_refund).collect())
    }

    async fn create_refund(
        &self,
        request: &PaymentRequest,
        charge: &str,
        refund_number: i64,
        amount: Money,
    ) -> Result<RefundReport, JobError> {
        let result: ApiResult<Refund> = match to_stripe_units(request.currency, amount) {
            Ok(units) => {
                let fields = [
                    ("payment_intent", charge),
                    ("amount", &units.to_string()),
                    ("metadata[doorbuster_refund]", &refund_number.to_string()),
                ];
                let key = format!("{}-refund-{refund_number}", request.idempotency_key);
                send_request(self.build_request(Method::POST, "refunds").header("Idempotency-Key", key).form(&fields))
                    .await?
            }
            Err(reason) => Err(reason),
        };
        Ok(match result {
            Ok(refund) => refund.into_report(request.currency),
            Err(reason) => {
                let status = RefundStatus::Failed(reason);
                RefundReport { reference: None, number: Some(refund_number), amount, status }
            }
        })
    }
}

pub fn build_signature_error() -> Error {
    Error::Malformed("The signature does not match DOORBUSTER_STRIPE_WEBHOOK_SECRET, or is too old.".to_owned())
}

pub fn build_missing_key_error() -> JobError {
    JobError::Outage("DOORBUSTER_STRIPE_SECRET_KEY is not set.".to_owned())
}

async fn send_request<Object: DeserializeOwned>(request: RequestBuilder) -> Result<ApiResult<Object>, JobError> {
    parse_response(request.send().await.map_err(convert_transport_error)?).await
}

async fn parse_response<Object: DeserializeOwned>(response: Response) -> Result<ApiResult<Object>, JobError> {
    let status = response.status();
    if status.is_success() {
        return response.json().await.map(Ok).map_err(convert_transport_error);
    }
    let should_retry = response.headers().get("stripe-should-retry").is_some_and(|value| value == "true");
    let message = response.json::<ErrorResponse>().await.unwrap_or_default().into_message();
    match status {
        StatusCode::BAD_REQUEST | StatusCode::PAYMENT_REQUIRED | StatusCode::NOT_FOUND if !should_retry => {
            Ok(Err(message))
        }
        // `message` is omitted, because it quotes part of the key.
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            Err(JobError::Outage("Stripe refused DOORBUSTER_STRIPE_SECRET_KEY.".to_owned()))
        }
        _ => Err(JobError::Outage(format!("Stripe answered {status}. {message}"))),
    }
}

fn convert_transport_error(error: reqwest::Error) -> JobError {
    JobError::Outage(format!("Stripe did not answer: {}", error.without_url()))
}
