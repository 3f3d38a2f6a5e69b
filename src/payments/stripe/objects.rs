//! The fields of Stripe's objects that the shop reads, and their conversion to provider-neutral types.
//!
//! Any field may be null or missing. Unknown fields and enum values are accepted, because Stripe adds them.

use doorbuster_domain::{
    currency::Currency,
    payment::{CheckoutSession, PaymentStatus, RefundReport, RefundStatus},
};
use serde::{Deserialize, Deserializer};

use super::amounts::{from_stripe_units, to_stripe_units};
use crate::payments::provider::{RecentRefund, WebhookEvent};

fn deserialize_null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[derive(Default, Deserialize)]
pub struct ErrorResponse {
    error: Option<ApiError>,
}

#[derive(Deserialize)]
struct ApiError {
    message: Option<String>,
}

impl ErrorResponse {
    pub fn into_message(self) -> String {
        self.error.and_then(|error| error.message).unwrap_or_default()
    }
}

/// A reference to a PaymentIntent, which is an id unless the request asked to expand it.
#[derive(Deserialize)]
#[serde(untagged)]
enum PaymentIntent {
    Id(String),
    Expanded { id: Option<String>, status: Option<PaymentIntentStatus> },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PaymentIntentStatus {
    RequiresPaymentMethod,
    Canceled,
    #[serde(other)]
    Other,
}

impl Default for PaymentIntent {
    fn default() -> Self {
        Self::Id(String::new())
    }
}

impl PaymentIntent {
    fn into_id(self) -> String {
        match self {
            Self::Id(id) => id,
            Self::Expanded { id, .. } => id.unwrap_or_default(),
        }
    }

    fn has_failed(&self) -> bool {
        use PaymentIntentStatus::{Canceled, RequiresPaymentMethod};
        matches!(self, Self::Expanded { status: Some(RequiresPaymentMethod | Canceled), .. })
    }
}

/// A Checkout Session.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Session {
    id: Option<String>,
    url: Option<String>,
    status: Option<SessionStatus>,
    payment_status: Option<SessionPaymentStatus>,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    payment_intent: PaymentIntent,
    currency: Option<String>,
    amount_total: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SessionStatus {
    Complete,
    Expired,
    #[serde(other)]
    Other,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SessionPaymentStatus {
    Paid,
    #[serde(other)]
    Other,
}

impl Session {
    pub fn into_checkout_session(self) -> CheckoutSession {
        CheckoutSession { reference: self.id.unwrap_or_default(), url: self.url.unwrap_or_default() }
    }

    /// `currency` is the order's.
    pub fn into_payment_status(self, currency: Currency) -> PaymentStatus {
        if self.payment_status == Some(SessionPaymentStatus::Paid) {
            let is_same_currency = self.currency.is_some_and(|code| code.eq_ignore_ascii_case(currency.code()));
            let amount = from_stripe_units(currency, self.amount_total);
            let is_exact = to_stripe_units(currency, amount).ok() == self.amount_total;
            let amount = (is_same_currency && is_exact).then_some(amount);
            return PaymentStatus::Paid { charge: self.payment_intent.into_id(), amount };
        }
        match self.status {
            Some(SessionStatus::Expired) => PaymentStatus::Closed("its page was closed".to_owned()),
            Some(SessionStatus::Complete) if self.payment_intent.has_failed() => {
                PaymentStatus::Closed("the bank declined it".to_owned())
            }
            Some(SessionStatus::Complete) => PaymentStatus::Processing,
            Some(SessionStatus::Other) | None => PaymentStatus::Open,
        }
    }
}

#[derive(Deserialize)]
pub struct RefundPage {
    pub data: Option<Vec<Refund>>,
    pub has_more: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Refund {
    #[serde(deserialize_with = "deserialize_null_as_default")]
    pub id: String,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    payment_intent: PaymentIntent,
    amount: Option<i64>,
    status: Option<StripeRefundStatus>,
    failure_reason: Option<String>,
    metadata: Option<RefundMetadata>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StripeRefundStatus {
    Succeeded,
    Failed,
    Canceled,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct RefundMetadata {
    /// The shop's refund number.
    doorbuster_refund: Option<String>,
}

impl Refund {
    /// `currency` is the order's.
    pub fn into_report(self, currency: Currency) -> RefundReport {
        let build_failure = |default_reason| {
            RefundStatus::Failed(self.failure_reason.as_deref().unwrap_or(default_reason).replace('_', " "))
        };
        RefundReport {
            reference: Some(self.id),
            number: self.metadata.and_then(|metadata| metadata.doorbuster_refund?.parse().ok()),
            amount: from_stripe_units(currency, self.amount),
            status: match self.status {
                Some(StripeRefundStatus::Succeeded) => RefundStatus::Done,
                Some(StripeRefundStatus::Failed) => build_failure("failed"),
                Some(StripeRefundStatus::Canceled) => build_failure("canceled"),
                Some(StripeRefundStatus::Other) | None => RefundStatus::Pending,
            },
        }
    }

    pub fn into_recent_refund(self) -> RecentRefund {
        RecentRefund {
            charge: self.payment_intent.into_id(),
            reference: self.id,
            is_done: self.status == Some(StripeRefundStatus::Succeeded),
        }
    }
}

#[derive(Default, Deserialize)]
pub struct Event {
    data: Option<EventData>,
}

#[derive(Deserialize)]
struct EventData {
    object: Option<EventObject>,
}

/// An object of any type. It has a session's fields only if `object` says that it is one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EventObject {
    object: Option<ObjectType>,
    id: Option<String>,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    payment_intent: PaymentIntent,
    payment_status: Option<SessionPaymentStatus>,
    currency: Option<String>,
    amount_total: Option<i64>,
}

#[derive(PartialEq, Deserialize)]
enum ObjectType {
    #[serde(rename = "checkout.session")]
    CheckoutSession,
    #[serde(other)]
    Other,
}

impl Event {
    pub fn into_webhook_event(self) -> WebhookEvent {
        let object = self.data.and_then(|data| data.object).unwrap_or_default();
        let currency = object.currency.as_deref().and_then(Currency::from_code);
        WebhookEvent {
            reference: object.id.unwrap_or_default(),
            charge: object.payment_intent.into_id(),
            is_paid_checkout: object.object == Some(ObjectType::CheckoutSession)
                && object.payment_status == Some(SessionPaymentStatus::Paid),
            total: currency.map(|currency| (currency, from_stripe_units(currency, object.amount_total))),
        }
    }
}

#[cfg(test)]
mod tests {
    use doorbuster_domain::amounts::Money;

    use super::*;

    fn parse_status(json: &str) -> PaymentStatus {
        serde_json::from_str::<Session>(json).unwrap().into_payment_status(Currency::USD)
    }

    #[test]
    fn a_session_may_have_null_fields_and_unknown_fields_and_values() {
        assert_eq!(parse_status("{}"), PaymentStatus::Open);
        assert_eq!(parse_status(r#"{"status": "new", "payment_intent": null, "added": [1]}"#), PaymentStatus::Open);
        assert_eq!(
            parse_status(r#"{"status": "complete", "payment_status": "new", "payment_intent": {"status": "new"}}"#),
            PaymentStatus::Processing
        );
    }

    #[test]
    fn a_paid_session_has_an_amount_only_in_the_currency_of_its_order() {
        for (currency, amount) in [("usd", Some(Money(500))), ("eur", None)] {
            let json = format!(
                r#"{{"payment_status": "paid", "currency": "{currency}", "amount_total": 500, "payment_intent": {{"id": "pi_1"}}}}"#
            );
            assert_eq!(parse_status(&json), PaymentStatus::Paid { charge: "pi_1".to_owned(), amount });
        }
    }

    #[test]
    fn a_refund_with_an_unknown_status_is_pending() {
        let refund: Refund = serde_json::from_str(r#"{"id": "re_1", "status": "new", "metadata": null}"#).unwrap();
        let report = refund.into_report(Currency::USD);
        assert!(matches!(report, RefundReport { number: None, status: RefundStatus::Pending, .. }), "{report:?}");
    }
}
