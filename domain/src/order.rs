//! Orders.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::{
    amounts::{Money, Quantity},
    currency::Currency,
    delivery::{Delivery, PostalAddress},
    ids::{ImageId, OrderId, PersonId, ShopperId, VariantId},
    payment::{Payment, PaymentMethod, PaymentState, Refund, TaxRate},
    sale::Checkout,
    time::Timestamp,
    time_zone::TimeZone,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OrderState {
    Held,
    Paid,
    Shipped,
    Expired,
    Cancelled,
    /// The payment was refunded, and the units stay sold.
    Refunded,
    /// Refunded, and the units are on sale again.
    Restocked,
}

impl OrderState {
    /// As stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// As the JSON API names it.
    pub fn code(self) -> &'static str {
        if self == Self::Restocked { Self::Refunded } else { self }.as_str()
    }

    pub fn counts_against_limit(self) -> bool {
        matches!(self, Self::Held | Self::Paid | Self::Shipped)
    }

    pub fn was_paid(self) -> bool {
        matches!(self, Self::Paid | Self::Shipped | Self::Refunded | Self::Restocked)
    }
}

/// Its price, shipping and tax are frozen at the reservation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Order {
    pub id: OrderId,
    pub variant_id: VariantId,
    pub shopper_id: ShopperId,
    pub person_id: PersonId,
    pub quantity: Quantity,
    pub unit_price: Money,
    pub shipping: Money,
    pub tax_rate: TaxRate,
    pub currency: Currency,
    pub state: OrderState,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// A digest of the shopper and their idempotency key.
    pub idempotency_key: Option<i64>,
    /// The waitlist entry that it was offered to.
    pub entry_number: Option<i64>,
    /// The waitlist offered it, and the shopper has not claimed it yet.
    pub unclaimed: bool,
}

impl Order {
    pub fn total(&self) -> Money {
        self.unit_price * self.quantity + self.shipping
    }

    /// Its units count as sold, and the shop holds no money for them.
    pub fn can_be_restocked(&self) -> bool {
        match self.state {
            OrderState::Refunded => true,
            OrderState::Paid | OrderState::Shipped => self.total() == Money::ZERO,
            OrderState::Held | OrderState::Expired | OrderState::Cancelled | OrderState::Restocked => false,
        }
    }
}

/// A change to an order that causes an email or a webhook. Stored in queued jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderEvent {
    Held,
    Offered,
    PayLater,
    Paid,
    Shipped,
    /// A shipped order has a new tracking number.
    #[serde(rename = "retracked")]
    TrackingChanged,
    Expired,
    Cancelled,
    CancelledByShop,
    Refunded(Money),
    /// A payment that the order could not accept is being refunded.
    #[serde(rename = "unwanted")]
    PaymentUnapplied(Money),
}

/// An order with the names and delivery details that lists and emails show.
#[derive(Clone, Debug)]
pub struct OrderSummary {
    pub order: Order,
    pub email: String,
    /// The tag of the shopper's language, if it is known.
    pub language: String,
    pub sale_name: String,
    pub variant_name: String,
    pub image: Option<ImageId>,
    pub time_zone: TimeZone,
    pub delivery: Delivery,
    pub test_mode: bool,
    pub address: Option<PostalAddress>,
    pub tracking: String,
    pub refunded: Money,
}

impl OrderSummary {
    /// Returns the quantity and the names, such as `2 × Trail Runner, 42`.
    pub fn describe_goods(&self) -> String {
        let goods = format!("{} × {}", self.order.quantity, self.sale_name);
        if self.variant_name.is_empty() { goods } else { format!("{goods}, {}", self.variant_name) }
    }
}

/// An order with its payments and refunds.
#[derive(Clone, Debug)]
pub struct OrderDetails {
    pub summary: OrderSummary,
    pub checkout: Checkout,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
}

impl OrderDetails {
    pub fn find_payment(&self, state: PaymentState) -> Option<&Payment> {
        self.payments.iter().rfind(|payment| payment.state == state)
    }

    /// What the shopper must quote, once they have chosen to pay later.
    pub fn find_transfer_reference(&self) -> Option<String> {
        self.payments
            .iter()
            .find(|payment| payment.method == PaymentMethod::PayLater && payment.is_pending())?
            .reference
            .clone()
    }
}
