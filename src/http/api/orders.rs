//! Reservations and orders.

use axum::{extract::State, http::StatusCode};
use doorbuster_domain::{
    amounts::Money,
    digest::compute_fingerprint,
    ids::{OrderId, SaleId},
    payment::RefundRequest,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{
    IdempotencyKey, ReservationBody, ReservationSchema, UncachedJson, parse_page_size, parse_parameter,
};
use crate::{
    http::{
        auth::ApiOperator,
        extract::{JsonBody, Path, Query},
        pagination::truncate_to_page,
        state::StateRef,
    },
    identity::Shopper,
    infra::error::Result,
    orders::{Caller, json::OrderJson},
};

/// Reserve goods
///
/// The reply comes once the order is committed. A rejection is 409 with the code `not_started`, `ended`, `paused`,
/// `limit_reached`, `not_enough`, `all_held`, `sold_out`, `in_line`, `line_only` or `not_invited`.
#[utoipa::path(post, path = "/api/v1/sales/{id}/reservations", operation_id = "reserve", tag = "Orders", security(("shopper" = [])),
    params(("id" = String, Path), ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A retry with the same key gives the same order. Scoped to the shopper and the sale.")),
    request_body = ReservationSchema, responses((status = 201, description = "The order", body = OrderJson)))]
pub async fn create_reservation(
    State(state): StateRef,
    shopper: Shopper,
    Path(sale_id): Path<SaleId>,
    key: IdempotencyKey,
    JsonBody(body): JsonBody<ReservationBody>,
) -> Result<(StatusCode, UncachedJson<OrderJson>)> {
    let order = state.orders.reserve(&shopper, sale_id, body.variant_id, body.quantity(), key.as_bytes()).await?;
    Ok((StatusCode::CREATED, UncachedJson(OrderJson::new(order, shopper.email))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OrdersQuery {
    sale_id: Option<String>,
    /// 100 if left out.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000)]
    limit: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct OrderPage {
    orders: Vec<OrderJson>,
    /// Null on the last page.
    #[schema(value_type = Option<String>)]
    next: Option<OrderId>,
}

/// List orders, oldest first
#[utoipa::path(get, path = "/api/v1/orders", operation_id = "list_orders", tag = "Orders", security(("key" = [])),
    params(OrdersQuery), responses((status = 200, description = "A page of orders", body = OrderPage)))]
pub async fn list_orders(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Query(query): Query<OrdersQuery>,
) -> Result<UncachedJson<OrderPage>> {
    let limit = parse_page_size(query.limit)?;
    let sale_id = parse_parameter("sale_id", query.sale_id)?;
    let mut orders = state.orders.list(&operator, sale_id, parse_parameter("after", query.after)?, limit + 1).await?;
    let next = truncate_to_page(&mut orders, limit).map(|last| last.order.id);
    Ok(UncachedJson(OrderPage { orders: orders.into_iter().map(OrderJson::from).collect(), next }))
}

/// Read an order
#[utoipa::path(get, path = "/api/v1/orders/{id}", operation_id = "get_order", tag = "Orders", security(("key" = []), ("shopper" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The order", body = OrderJson)))]
pub async fn get_order(
    State(state): StateRef,
    caller: Caller,
    Path(id): Path<OrderId>,
) -> Result<UncachedJson<OrderJson>> {
    Ok(UncachedJson(state.orders.get_summary(&caller, id).await?.into()))
}

/// Cancel a held order
#[utoipa::path(post, path = "/api/v1/orders/{id}/cancel", operation_id = "cancel_order", tag = "Orders", security(("key" = []), ("shopper" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The order", body = OrderJson)))]
pub async fn cancel_order(
    State(state): StateRef,
    caller: Caller,
    Path(id): Path<OrderId>,
) -> Result<UncachedJson<OrderJson>> {
    Ok(UncachedJson(state.orders.cancel_and_get_summary(&caller, id).await?.into()))
}

/// Mark an order paid
#[utoipa::path(post, path = "/api/v1/orders/{id}/mark-paid", operation_id = "mark_order_paid", tag = "Orders", security(("key" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The order", body = OrderJson)))]
pub async fn mark_paid(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<OrderId>,
) -> Result<UncachedJson<OrderJson>> {
    Ok(UncachedJson(state.payments.mark_paid(&operator, id).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Refund)]
pub struct RefundBody {
    /// Closes the order and puts its units back on sale.
    #[serde(default)]
    restock: bool,
    /// All that is left, if left out.
    #[schema(value_type = Option<i64>, minimum = 1)]
    amount: Option<Money>,
}

/// Refund an order
///
/// A refund through Stripe is on its way when the reply comes, and `refunded` counts it once Stripe has made it.
#[utoipa::path(post, path = "/api/v1/orders/{id}/refund", operation_id = "refund_order", tag = "Orders", security(("key" = [])),
    params(("id" = String, Path), ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A retry with the same key refunds nothing more.")),
    request_body = RefundBody, responses((status = 200, description = "The order", body = OrderJson)))]
pub async fn refund_order(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<OrderId>,
    key: IdempotencyKey,
    JsonBody(RefundBody { restock, amount }): JsonBody<RefundBody>,
) -> Result<UncachedJson<OrderJson>> {
    let idempotency_key = key.as_bytes().map(|key| compute_fingerprint(b"", key));
    let request = RefundRequest { payment_number: None, amount, restock, idempotency_key };
    Ok(UncachedJson(state.payments.refund(&operator, id, request).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Parcel)]
pub struct ShipmentBody {
    /// A number or a link, which the shopper gets by mail.
    #[serde(default)]
    #[schema(max_length = 300)]
    tracking: String,
}

/// Mark an order shipped
#[utoipa::path(post, path = "/api/v1/orders/{id}/ship", operation_id = "ship_order", tag = "Orders", security(("key" = [])),
    params(("id" = String, Path)), request_body = ShipmentBody, responses((status = 200, description = "The order", body = OrderJson)))]
pub async fn ship_order(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<OrderId>,
    JsonBody(body): JsonBody<ShipmentBody>,
) -> Result<UncachedJson<OrderJson>> {
    state.orders.ship(&operator, &[(id, body.tracking)].into()).await?;
    Ok(UncachedJson(state.orders.get_summary(&Caller::Operator(operator), id).await?.into()))
}
