//! The request and response types that several API modules share.

use std::{borrow::Cow, str::FromStr};

use axum::{
    Json,
    extract::FromRequestParts,
    http::{HeaderValue, header::CACHE_CONTROL, request::Parts},
    response::{IntoResponse, Response},
};
use doorbuster_domain::{amounts::Quantity, ids::VariantId};
use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

use crate::infra::error::{Error, Result};

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

/// A JSON response with `Cache-Control: no-store`.
pub struct UncachedJson<Body>(pub Body);

impl<Body: Serialize> IntoResponse for UncachedJson<Body> {
    fn into_response(self) -> Response {
        ([(CACHE_CONTROL, HeaderValue::from_static("no-store"))], Json(self.0)).into_response()
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReservationBody {
    #[schema(value_type = String)]
    pub variant_id: VariantId,
    /// 1 if left out.
    #[schema(value_type = Option<i64>, minimum = 1)]
    quantity: Option<Quantity>,
}

impl ReservationBody {
    pub fn quantity(&self) -> Quantity {
        self.quantity.unwrap_or(Quantity::ONE)
    }
}

/// The schema of `ReservationBody`, under the name that the OpenAPI document publishes.
pub struct ReservationSchema;

impl PartialSchema for ReservationSchema {
    fn schema() -> RefOr<Schema> {
        ReservationBody::schema()
    }
}

impl ToSchema for ReservationSchema {
    fn name() -> Cow<'static, str> {
        Cow::Borrowed("Wish")
    }
}

/// The optional `Idempotency-Key` header.
pub struct IdempotencyKey(Option<HeaderValue>);

impl IdempotencyKey {
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.0.as_ref().map(HeaderValue::as_bytes)
    }
}

impl<State: Sync> FromRequestParts<State> for IdempotencyKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &State) -> Result<Self> {
        Ok(Self(parts.headers.remove("idempotency-key")))
    }
}

/// Parses the query parameter `name`. An empty value counts as absent.
pub fn parse_parameter<Value: FromStr>(name: &str, text: Option<String>) -> Result<Option<Value>> {
    text.filter(|text| !text.is_empty())
        .map(|text| text.parse().map_err(|_| Error::invalid(name, "This value cannot be read.")))
        .transpose()
}

pub fn parse_page_size(limit: Option<String>) -> Result<usize> {
    Some(parse_parameter("limit", limit)?.unwrap_or(DEFAULT_PAGE_SIZE))
        .filter(|page_size| (1..=MAX_PAGE_SIZE).contains(page_size))
        .ok_or_else(|| Error::invalid("limit", "Ask for 1 to 1,000."))
}
