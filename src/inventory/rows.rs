//! Rows of the `orders` and `entries` tables, which other modules read too.

use doorbuster_domain::{
    amounts::{Money, Quantity},
    currency::Currency,
    ids::{OrderId, PersonId, SaleId, ShopperId, VariantId},
    order::{Order, OrderState},
    payment::TaxRate,
    time::Timestamp,
};

/// Expands to the select list of an `OrderRow`, for use in `concat!`.
macro_rules! order_columns {
    () => {
        "orders.sale_id, orders.number, orders.variant_id, orders.shopper_id, orders.person, orders.quantity, \
         orders.unit_price, orders.state, orders.created_at, orders.expires_at, orders.retry_key, orders.shipping, \
         orders.tax_rate, orders.entry_number, orders.unclaimed"
    };
}

/// Expands to the select list of a `WaitlistEntry`, for use in `concat!`.
macro_rules! entry_columns {
    () => {
        "number, ticket, variant_id, shopper_id, person, quantity, state, turn"
    };
}

pub(crate) use {entry_columns, order_columns};

#[derive(Clone, Copy, sqlx::FromRow)]
pub struct OrderRow {
    pub sale_id: SaleId,
    pub number: i64,
    pub variant_id: VariantId,
    pub shopper_id: ShopperId,
    #[sqlx(rename = "person")]
    pub person_id: PersonId,
    pub quantity: Quantity,
    pub unit_price: Money,
    pub state: OrderState,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    #[sqlx(rename = "retry_key")]
    pub idempotency_key: Option<i64>,
    pub shipping: Money,
    pub tax_rate: TaxRate,
    pub entry_number: Option<i64>,
    pub unclaimed: bool,
}

impl OrderRow {
    /// `currency` is the sale's.
    pub fn into_order(self, currency: Currency) -> Order {
        Order {
            id: OrderId { sale_id: self.sale_id, number: self.number },
            variant_id: self.variant_id,
            shopper_id: self.shopper_id,
            person_id: self.person_id,
            quantity: self.quantity,
            unit_price: self.unit_price,
            shipping: self.shipping,
            tax_rate: self.tax_rate,
            currency,
            state: self.state,
            created_at: self.created_at,
            expires_at: self.expires_at,
            idempotency_key: self.idempotency_key,
            entry_number: self.entry_number,
            unclaimed: self.unclaimed,
        }
    }
}
