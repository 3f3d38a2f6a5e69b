//! Signing shoppers in from a merchant's own site.

use axum::extract::State;
use doorbuster_domain::ids::SaleId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::common::UncachedJson;
use crate::{
    http::{auth::ApiOperator, extract::JsonBody, state::StateRef},
    infra::error::Result,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Emails)]
pub struct TokensBody {
    #[schema(max_items = 1000)]
    emails: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tokens)]
pub struct TokensJson {
    /// In the order of the addresses. Each lasts 30 days.
    tokens: Vec<String>,
}

/// Get shoppers' tokens, making the accounts that are missing
#[utoipa::path(post, path = "/api/v1/shopper-tokens", operation_id = "create_shopper_tokens", tag = "Shoppers", security(("key" = [])),
    request_body = TokensBody, responses((status = 200, description = "The tokens", body = TokensJson)))]
pub async fn create_tokens(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    JsonBody(body): JsonBody<TokensBody>,
) -> Result<UncachedJson<TokensJson>> {
    Ok(UncachedJson(TokensJson { tokens: state.shoppers.create_tokens(&operator, &body.emails).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Visit)]
pub struct LinkBody {
    #[schema(format = Email)]
    email: String,
    /// The sale that the link leads on to. Without one it leads to the home page.
    #[schema(value_type = Option<String>)]
    sale_id: Option<SaleId>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Link)]
pub struct LinkJson {
    /// It works once, for ten minutes.
    url: String,
}

/// Get a link that signs a shopper's browser in
#[utoipa::path(post, path = "/api/v1/shopper-links", operation_id = "create_shopper_link", tag = "Shoppers", security(("key" = [])),
    request_body = LinkBody, responses((status = 200, description = "The link", body = LinkJson)))]
pub async fn create_link(
    State(state): StateRef,
    ApiOperator(operator): ApiOperator,
    JsonBody(body): JsonBody<LinkBody>,
) -> Result<UncachedJson<LinkJson>> {
    let next_path = body.sale_id.map_or("/".to_owned(), |id| format!("/sales/{id}"));
    Ok(UncachedJson(LinkJson { url: state.shopper_sign_in.create_link(&operator, &body.email, &next_path).await? }))
}
