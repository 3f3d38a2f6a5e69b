//! An order in JSON, for the API and for webhooks.

use doorbuster_domain::{
    delivery::PostalAddress,
    ids::{OrderId, SaleId, VariantId},
    order::{Order, OrderSummary},
};
use jiff::Timestamp as JiffTimestamp;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
#[schema(as = Order)]
pub struct OrderJson {
    #[schema(value_type = String)]
    id: OrderId,
    #[schema(value_type = String)]
    sale_id: SaleId,
    #[schema(value_type = String)]
    variant_id: VariantId,
    /// Empty once the shopper is erased.
    email: String,
    quantity: i64,
    /// With shipping and tax.
    total: i64,
    shipping: i64,
    tax: i64,
    refunded: i64,
    currency: &'static str,
    /// `held`, `paid`, `shipped`, `expired`, `cancelled` or `refunded`.
    state: &'static str,
    #[schema(value_type = String, format = DateTime)]
    created_at: JiffTimestamp,
    /// When the hold ends, or was to end.
    #[schema(value_type = String, format = DateTime)]
    expires_at: JiffTimestamp,
    /// `name`, `street`, `street_more`, `postcode`, `city`, `region`, `country` and `phone`, once given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<std::collections::HashMap<String, String>>)]
    address: Option<PostalAddress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tracking: Option<String>,
}

impl OrderJson {
    /// Builds the reply to a reservation, which has no refund, address or tracking number yet.
    pub fn new(order: Order, email: String) -> Self {
        Self {
            id: order.id,
            sale_id: order.id.sale_id,
            variant_id: order.variant_id,
            email,
            quantity: order.quantity.0,
            total: order.total().0,
            shipping: order.shipping.0,
            tax: order.tax_rate.compute_included_tax(order.total()).0,
            refunded: 0,
            currency: order.currency.code(),
            state: order.state.code(),
            created_at: order.created_at.into(),
            expires_at: order.expires_at.into(),
            address: None,
            tracking: None,
        }
    }
}

impl From<OrderSummary> for OrderJson {
    fn from(summary: OrderSummary) -> Self {
        let tracking = Some(summary.tracking).filter(|tracking| !tracking.is_empty());
        Self {
            refunded: summary.refunded.0,
            address: summary.address,
            tracking,
            ..Self::new(summary.order, summary.email)
        }
    }
}
