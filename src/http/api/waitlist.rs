//! The waitlist and the draw.

use axum::{
    extract::State,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::IntoResponse,
};
use doorbuster_domain::ids::{OrderId, SaleId};
use serde::Serialize;
use utoipa::ToSchema;

use super::common::{ReservationBody, ReservationSchema, UncachedJson};
use crate::{
    http::{
        extract::{JsonBody, Path},
        state::StateRef,
    },
    identity::Shopper,
    infra::error::Result,
    orders::EntryStatus,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Entry)]
pub struct EntryJson {
    ticket: String,
}

/// Join the line, or enter the draw
///
/// The reply comes once the entry is committed. Joining again gives the same ticket.
#[utoipa::path(post, path = "/api/v1/sales/{id}/line", operation_id = "join_line", tag = "Line", security(("shopper" = [])),
    params(("id" = String, Path)), request_body = ReservationSchema, responses((status = 201, description = "The entry", body = EntryJson)))]
pub async fn join_waitlist(
    State(state): StateRef,
    shopper: Shopper,
    Path(sale_id): Path<SaleId>,
    JsonBody(body): JsonBody<ReservationBody>,
) -> Result<(StatusCode, UncachedJson<EntryJson>)> {
    let entry = state.orders.join_waitlist(&shopper, sale_id, body.variant_id, body.quantity()).await?;
    Ok((StatusCode::CREATED, UncachedJson(EntryJson { ticket: entry.ticket.to_string() })))
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = Place)]
pub struct EntryStatusJson {
    /// Null for someone who is not in line.
    ticket: Option<String>,
    /// From 1, among those who wait for the same variant. Null before the draw, and once served.
    position: Option<i64>,
    /// The order that reaching the front made.
    #[schema(value_type = Option<String>)]
    order_id: Option<OrderId>,
}

impl From<Option<EntryStatus>> for EntryStatusJson {
    fn from(status: Option<EntryStatus>) -> Self {
        status.map_or_else(Self::default, |EntryStatus { ticket, position, order_id }| Self {
            ticket: Some(ticket.to_string()),
            position,
            order_id,
        })
    }
}

/// Read one's place
///
/// This also claims a hold that the line has offered.
#[utoipa::path(get, path = "/api/v1/sales/{id}/line", operation_id = "get_place", tag = "Line", security(("shopper" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The place", body = EntryStatusJson)))]
pub async fn get_entry_status(
    State(state): StateRef,
    shopper: Shopper,
    Path(sale_id): Path<SaleId>,
) -> Result<UncachedJson<EntryStatusJson>> {
    Ok(UncachedJson(state.orders.get_entry_status(&shopper, sale_id).await?.into()))
}

/// Leave the line
#[utoipa::path(delete, path = "/api/v1/sales/{id}/line", operation_id = "leave_line", tag = "Line", security(("shopper" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The place afterwards", body = EntryStatusJson)))]
pub async fn leave_waitlist(
    State(state): StateRef,
    shopper: Shopper,
    Path(sale_id): Path<SaleId>,
) -> Result<UncachedJson<EntryStatusJson>> {
    Ok(UncachedJson(state.orders.leave_waitlist(&shopper, sale_id).await?.into()))
}

/// A ticket's key is the SHA-256 of `secret:digest:ticket`, where `digest` is the SHA-256 of the sorted tickets joined by newlines.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only the schema is used: the response is serialized once and cached")]
#[schema(as = Draw)]
pub struct DrawJson {
    /// The SHA-256 of the secret's text.
    commitment: String,
    /// Null before the opening.
    secret: Option<String>,
    /// Lowest key first. Null before the opening.
    tickets: Option<Vec<String>>,
}

/// Read a draw
#[utoipa::path(get, path = "/api/v1/sales/{id}/draw", operation_id = "get_draw", tag = "Line", security(()),
    params(("id" = String, Path)), responses((status = 200, description = "The draw", body = DrawJson)))]
pub async fn get_draw(State(state): StateRef, Path(sale_id): Path<SaleId>) -> Result<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "public, max-age=0, s-maxage=1")],
        state.catalog.get_published_draw(sale_id).await?,
    ))
}
