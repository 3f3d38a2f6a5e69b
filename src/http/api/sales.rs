//! Sales and their stock.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
};
use doorbuster_domain::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{UncachedJson, parse_page_size, parse_parameter},
    sale_changes::{NewSale, SaleChanges},
};
use crate::{
    catalog::{InviteChange, json::SaleJson},
    http::{
        auth::{ApiOperator, get_bearer_token},
        extract::{JsonBody, Path, Query},
        pagination::truncate_to_page,
        state::StateRef,
    },
    infra::error::{Error, Result},
    orders::Caller,
};

/// Create a sale
#[utoipa::path(post, path = "/api/v1/sales", operation_id = "create_sale", tag = "Sales", security(("key" = [])),
    request_body = NewSale, responses((status = 201, description = "The sale", body = SaleJson)))]
pub async fn create_sale(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    JsonBody(body): JsonBody<NewSale>,
) -> Result<(StatusCode, UncachedJson<SaleJson>)> {
    let sale = state.catalog.create_sale(&operator, body.into_input()?).await?;
    Ok((StatusCode::CREATED, UncachedJson(SaleJson::new(&sale, state.now()))))
}

/// Read a sale
///
/// With a key, the counts are exact and drafts are found too. Without one, the counts are at most a second old.
#[utoipa::path(get, path = "/api/v1/sales/{id}", operation_id = "get_sale", tag = "Sales", security((), ("key" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn get_sale(
    State(state): StateRef,
    Path(id): Path<SaleId>,
    caller: Result<Caller>,
    headers: HeaderMap,
) -> Result<UncachedJson<SaleJson>> {
    let sale = match caller {
        Ok(Caller::Operator(operator)) => &state.catalog.get_sale(&operator, id).await?,
        Err(Error::Unauthenticated) if get_bearer_token(&headers).is_some() => return Err(Error::Unauthenticated),
        _ => &*state.catalog.get_published_sale(id).await?,
    };
    Ok(UncachedJson(SaleJson::new(sale, state.now())))
}

/// Change a sale
#[utoipa::path(patch, path = "/api/v1/sales/{id}", operation_id = "change_sale", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path)), request_body = SaleChanges, responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn update_sale(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<SaleId>,
    JsonBody(changes): JsonBody<SaleChanges>,
) -> Result<UncachedJson<SaleJson>> {
    let sale = state
        .catalog
        .revise_sale(&operator, id, "Edited", move |sale, input, _| changes.clone().apply_to(input, Some(sale)))
        .await?;
    Ok(UncachedJson(SaleJson::new(&sale, state.now())))
}

/// Pause a sale
#[utoipa::path(post, path = "/api/v1/sales/{id}/pause", operation_id = "pause_sale", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn pause_sale(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<SaleId>,
) -> Result<UncachedJson<SaleJson>> {
    Ok(UncachedJson(SaleJson::new(&state.catalog.set_paused(&operator, id, true).await?, state.now())))
}

/// Resume a sale
#[utoipa::path(post, path = "/api/v1/sales/{id}/resume", operation_id = "resume_sale", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path)), responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn resume_sale(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<SaleId>,
) -> Result<UncachedJson<SaleJson>> {
    Ok(UncachedJson(SaleJson::new(&state.catalog.set_paused(&operator, id, false).await?, state.now())))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StockChange {
    /// Units to add, or if negative to withdraw.
    delta: i64,
}

/// Add or withdraw stock
///
/// Withdrawing more than is available is 409 `not_enough`.
#[utoipa::path(post, path = "/api/v1/sales/{id}/variants/{variant_id}/stock", operation_id = "change_stock", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path), ("variant_id" = String, Path)), request_body = StockChange,
    responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn adjust_stock(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path((id, variant_id)): Path<(SaleId, VariantId)>,
    JsonBody(body): JsonBody<StockChange>,
) -> Result<UncachedJson<SaleJson>> {
    let sale = state.catalog.adjust_stock(&operator, id, variant_id, Quantity(body.delta)).await?;
    Ok(UncachedJson(SaleJson::new(&sale, state.now())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SalesQuery {
    /// 100 if left out.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000)]
    limit: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SalePage {
    sales: Vec<SaleJson>,
    /// Null on the last page.
    #[schema(value_type = Option<String>)]
    next: Option<SaleId>,
}

/// List sales, newest first
#[utoipa::path(get, path = "/api/v1/sales", operation_id = "list_sales", tag = "Sales", security(("key" = [])),
    params(SalesQuery), responses((status = 200, description = "A page of sales", body = SalePage)))]
pub async fn list_sales(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Query(query): Query<SalesQuery>,
) -> Result<UncachedJson<SalePage>> {
    let limit = parse_page_size(query.limit)?;
    let mut sales = state.catalog.list_sales(&operator, parse_parameter("after", query.after)?, limit + 1).await?;
    let next = truncate_to_page(&mut sales, limit).map(|last| last.id);
    Ok(UncachedJson(SalePage { sales: sales.iter().map(|sale| SaleJson::new(sale, state.now())).collect(), next }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Notice)]
pub struct NoticeBody {
    /// Empty removes it.
    #[schema(max_length = 500)]
    notice: String,
}

/// Post a notice to every open page
#[utoipa::path(post, path = "/api/v1/sales/{id}/notice", operation_id = "post_notice", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path)), request_body = NoticeBody, responses((status = 200, description = "The sale", body = SaleJson)))]
pub async fn set_notice(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<SaleId>,
    JsonBody(body): JsonBody<NoticeBody>,
) -> Result<UncachedJson<SaleJson>> {
    Ok(UncachedJson(SaleJson::new(&state.catalog.set_notice(&operator, id, &body.notice).await?, state.now())))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Invitations)]
pub struct InvitesBody {
    #[schema(min_items = 1, max_items = 50000)]
    emails: Vec<String>,
    /// Takes them off the list.
    #[serde(default)]
    remove: bool,
}

#[derive(Serialize, ToSchema)]
pub struct InviteList {
    /// How many people are on it.
    invited: i64,
}

/// Change a sale's invite list
///
/// The list applies while the sale is `invite_only`.
#[utoipa::path(post, path = "/api/v1/sales/{id}/invites", operation_id = "invite", tag = "Sales", security(("key" = [])),
    params(("id" = String, Path)), request_body = InvitesBody, responses((status = 200, description = "The list's size", body = InviteList)))]
pub async fn update_invites(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    Path(id): Path<SaleId>,
    JsonBody(body): JsonBody<InvitesBody>,
) -> Result<UncachedJson<InviteList>> {
    let change = if body.remove { InviteChange::Remove } else { InviteChange::Add };
    Ok(UncachedJson(InviteList { invited: state.catalog.update_invites(&operator, id, &body.emails, change).await? }))
}
