//! The server functions that islands call, and their replies.
//!
//! Leptos sends an `Err` as HTTP 500, so every expected outcome is an `Ok` value.

use doorbuster_domain::{
    amounts::Quantity,
    ids::{OrderId, SaleId, VariantId},
    live::WaitlistCounts,
    rejection::RejectionReason,
    time::Timestamp,
};
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};

use crate::json_codec::JsonReply;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReservationReply {
    /// The order is committed.
    #[serde(rename = "order")]
    Reserved(OrderId),
    /// The waitlist entry is committed.
    #[serde(rename = "in_line")]
    Waitlisted,
    #[serde(rename = "refused")]
    Rejected(RejectionReason),
    #[serde(rename = "sign_in")]
    Unauthenticated,
    /// The outcome is unknown. Retry with the same idempotency key.
    Busy,
    /// The request can never succeed. Holds the message for the shopper.
    Invalid(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    #[serde(rename = "stranger")]
    Anonymous,
    #[serde(rename = "known")]
    Authenticated(ShopperStatus),
    /// Signed in with this email address, but the shopper's status could not be loaded.
    Busy(String),
}

/// The per-shopper data of a goods page, which the cached HTML cannot contain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShopperStatus {
    pub email: String,
    /// The quantity that counts against the purchase limit.
    #[serde(rename = "units_taken")]
    pub active_quantity: Quantity,
    pub order: Option<ActiveOrder>,
    #[serde(rename = "place")]
    pub waitlist_position: Option<WaitlistPosition>,
    /// The sale ships its goods, and the shopper has no saved address.
    pub lacks_address: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitlistPosition {
    pub ticket: String,
    #[serde(rename = "variant")]
    pub variant_id: VariantId,
    pub quantity: Quantity,
    /// The entry's rank, and its position from 1 among the variant's waiting entries. `None` before the draw.
    #[serde(rename = "rank")]
    pub rank_and_position: Option<(i64, i64)>,
    /// The variant's counters when the position was read.
    #[serde(rename = "queue")]
    pub counts: WaitlistCounts,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveOrder {
    pub id: OrderId,
    /// Set while the order is held.
    pub deadline: Option<Timestamp>,
}

/// The server's implementation of these functions, bound to one request's shopper.
#[cfg(feature = "ssr")]
#[async_trait::async_trait]
pub trait ServerFunctionBackend: Send + Sync {
    fn now(&self) -> Timestamp;
    async fn reserve(&self, sale_id: SaleId, variant_id: VariantId, quantity: Quantity, key: &str) -> ReservationReply;
    async fn join_waitlist(&self, sale_id: SaleId, variant_id: VariantId, quantity: Quantity) -> ReservationReply;
    async fn get_session_status(&self, sale_id: SaleId) -> SessionStatus;
}

#[cfg(feature = "ssr")]
fn use_backend() -> std::sync::Arc<dyn ServerFunctionBackend> {
    expect_context()
}

#[server(prefix = "/fn", endpoint = "time", input = Json, output = JsonReply)]
pub async fn get_server_time() -> Result<Timestamp, ServerFnError> {
    Ok(use_backend().now())
}

/// `key` is the idempotency key.
#[server(prefix = "/fn", endpoint = "buy", input = Json, output = JsonReply)]
pub async fn reserve(
    sale_id: SaleId,
    variant_id: VariantId,
    quantity: Quantity,
    key: String,
) -> Result<ReservationReply, ServerFnError> {
    Ok(use_backend().reserve(sale_id, variant_id, quantity, &key).await)
}

#[server(prefix = "/fn", endpoint = "join", input = Json, output = JsonReply)]
pub async fn join_waitlist(
    sale_id: SaleId,
    variant_id: VariantId,
    quantity: Quantity,
) -> Result<ReservationReply, ServerFnError> {
    Ok(use_backend().join_waitlist(sale_id, variant_id, quantity).await)
}

/// Also claims a hold that the waitlist has offered to the shopper.
#[server(prefix = "/fn", endpoint = "visitor", input = Json, output = JsonReply)]
pub async fn get_session_status(sale_id: SaleId) -> Result<SessionStatus, ServerFnError> {
    Ok(use_backend().get_session_status(sale_id).await)
}
