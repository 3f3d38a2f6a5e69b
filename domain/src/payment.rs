//! Payments, refunds and tax.

use std::fmt;

use strum::{EnumString, IntoStaticStr};

use crate::{amounts::Money, sale::Checkout, time::Timestamp};

/// In thousandths of a percent. The tax is part of the price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaxRate(pub i64);

impl TaxRate {
    pub const DECIMALS: u32 = 3;
    pub const HUNDRED_PERCENT: Self = Self(100_000);

    /// Rounded half up.
    pub fn compute_included_tax(self, total: Money) -> Money {
        let (rate, gross) = (i128::from(self.0), i128::from(Self::HUNDRED_PERCENT.0 + self.0));
        Money(((2 * i128::from(total.0) * rate + gross) / (2 * gross)) as i64)
    }
}

/// As a number of percent: `19`, `8.875`.
impl fmt::Display for TaxRate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .write_str(format!("{}.{:03}", self.0 / 1000, self.0 % 1000).trim_end_matches('0').trim_end_matches('.'))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PaymentMethod {
    /// Through the payment provider.
    #[strum(serialize = "stripe")]
    Online,
    /// Bank transfer or payment at pickup, which staff mark paid.
    PayLater,
    /// Marked paid by staff, or by the merchant's own code.
    #[strum(serialize = "by_hand")]
    Manual,
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PaymentState {
    Open,
    /// The shopper has finished, and the bank has not.
    Processing,
    /// It paid for the order.
    Paid,
    /// It arrived when the order could not accept it, and is refunded.
    #[strum(serialize = "unwanted")]
    Unapplied,
    /// The amount or currency differs from the order's. Staff must resolve it.
    Mismatched,
    /// Declined, abandoned or no longer needed.
    Closed,
}

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Payment {
    /// From 1, within the order.
    pub number: i64,
    pub method: PaymentMethod,
    pub state: PaymentState,
    pub amount: Money,
    /// The provider's id of the checkout, or what the shopper quotes with a transfer.
    pub reference: Option<String>,
    /// The provider's id of the charge.
    pub charge: Option<String>,
    /// Where the shopper pays.
    pub url: Option<String>,
    pub created_at: Timestamp,
}

impl Payment {
    pub fn is_pending(&self) -> bool {
        matches!(self.state, PaymentState::Open | PaymentState::Processing)
    }

    pub fn is_received(&self) -> bool {
        matches!(self.state, PaymentState::Paid | PaymentState::Unapplied)
    }

    /// `refunds` are the order's. Pending ones count, so that refunds cannot exceed the amount paid.
    pub fn compute_refundable(&self, refunds: &[Refund]) -> Money {
        let made =
            refunds.iter().filter(|refund| refund.payment_number == self.number && refund.state != RefundState::Failed);
        self.amount - made.map(|refund| refund.amount).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RefundState {
    Pending,
    Done,
    Failed,
}

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Refund {
    /// From 1, within the order.
    pub number: i64,
    /// The number of the payment that it refunds.
    pub payment_number: i64,
    pub amount: Money,
    pub state: RefundState,
    /// The units go back on sale once it is done.
    pub restock: bool,
    /// The provider's id.
    pub reference: Option<String>,
    pub failure: Option<String>,
    /// A digest of the request's idempotency key.
    #[sqlx(rename = "retry_key")]
    pub idempotency_key: Option<i64>,
    pub created_at: Timestamp,
}

/// A refund that staff request. The defaults are the payment that paid for the order, and its refundable amount.
#[derive(Clone, Copy, Debug, Default)]
pub struct RefundRequest {
    pub payment_number: Option<i64>,
    pub amount: Option<Money>,
    pub restock: bool,
    pub idempotency_key: Option<i64>,
}

/// A payment page that the provider has created.
#[derive(Clone, Debug)]
pub struct CheckoutSession {
    pub reference: String,
    pub url: String,
}

/// A payment's status at the provider.
#[derive(Clone, Debug, PartialEq)]
pub enum PaymentStatus {
    Open,
    Processing,
    /// `amount` is `None` if the currency differs from the order's.
    Paid {
        charge: String,
        amount: Option<Money>,
    },
    /// Holds the reason.
    Closed(String),
}

/// A refund as the provider reports it.
#[derive(Clone, Debug)]
pub struct RefundReport {
    /// `None` if the provider declined to create it.
    pub reference: Option<String>,
    /// The shop's refund number, or `None` if the refund was created outside the shop.
    pub number: Option<i64>,
    pub amount: Money,
    pub status: RefundStatus,
}

#[derive(Clone, Debug)]
pub enum RefundStatus {
    Pending,
    Done,
    /// Holds the reason.
    Failed(String),
}

/// Returns the payment methods that a sale offers, the main one first. A sale in test mode never uses the provider.
pub fn list_payment_methods(options: PaymentOptions, test_mode: bool, checkout: &Checkout) -> Vec<PaymentMethod> {
    let immediate = if options.has_provider && !test_mode {
        Some(PaymentMethod::Online)
    } else {
        (test_mode || options.is_demo).then_some(PaymentMethod::Test)
    };
    immediate.into_iter().chain(checkout.pay_later.as_ref().map(|_| PaymentMethod::PayLater)).collect()
}

/// The parts of a process's configuration that affect payments.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PaymentOptions {
    pub has_provider: bool,
    /// For order history and alerts.
    pub provider_name: &'static str,
    pub is_demo: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tax_is_the_part_of_the_price_that_the_rate_added() {
        assert_eq!(TaxRate(19_000).compute_included_tax(Money(11_900)), Money(1900));
        assert_eq!(TaxRate(8875).compute_included_tax(Money(1000)), Money(82));
        assert_eq!([19_000, 8875, 0, 100_000].map(|rate| TaxRate(rate).to_string()), ["19", "8.875", "0", "100"]);
    }
}
