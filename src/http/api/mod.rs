//! The JSON API. Its OpenAPI document is generated from these handlers.

mod common;
mod orders;
mod sale_changes;
mod sales;
mod seckill;
mod shoppers;
mod waitlist;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::Response,
    routing::{get, post},
};
use doorbuster_app::admin::api_reference::ApiReferencePage;
use leptos::view;
use utoipa::{
    OpenApi,
    openapi::{
        ContentBuilder, Ref, ResponseBuilder,
        security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app_state::AppState,
    http::{
        extract::read_body,
        pages::render_page,
        problem::ProblemDocument,
        state::{Routes, StateRef},
    },
    infra::error::Result,
};

const MAX_WEBHOOK_BYTES: usize = 1 << 20;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Doorbuster",
        description = "Money is a whole number in the currency's ISO 4217 minor unit. Times are RFC 3339. Ids are opaque."
    ),
    components(schemas(ProblemDocument))
)]
struct ApiDocument;

pub fn routes() -> Routes {
    let (documented_routes, mut document) = OpenApiRouter::with_openapi(ApiDocument::openapi())
        .routes(routes!(sales::create_sale, sales::list_sales))
        .routes(routes!(sales::get_sale, sales::update_sale))
        .routes(routes!(sales::pause_sale))
        .routes(routes!(sales::resume_sale))
        .routes(routes!(sales::adjust_stock))
        .routes(routes!(sales::set_notice))
        .routes(routes!(sales::update_invites))
        .routes(routes!(shoppers::create_tokens))
        .routes(routes!(shoppers::create_link))
        .routes(routes!(waitlist::join_waitlist, waitlist::get_entry_status, waitlist::leave_waitlist))
        .routes(routes!(waitlist::get_draw))
        .routes(routes!(orders::create_reservation))
        .routes(routes!(orders::list_orders))
        .routes(routes!(orders::get_order))
        .routes(routes!(orders::cancel_order))
        .routes(routes!(orders::mark_paid))
        .routes(routes!(orders::refund_order))
        .routes(routes!(orders::ship_order))
        .split_for_parts();
    add_shared_definitions(&mut document);
    let document_json = Bytes::from(document.to_json().unwrap_or_default());
    let show_reference = {
        let document_json = document_json.clone();
        move |State(state): StateRef| render_reference(state, document_json)
    };
    Router::new()
        .merge(documented_routes)
        .route("/api/v1/reference", get(show_reference))
        .route("/api/v1/openapi.json", get(async move || ([(CONTENT_TYPE, "application/json")], document_json)))
        .route("/webhooks/stripe", post(receive_stripe_webhook))
        .route("/seckill/goods/{id}", get(seckill::get_goods))
        .route("/seckill/order/{id}", post(seckill::create_order))
}

async fn render_reference(state: &'static AppState, document_json: Bytes) -> Result<Response> {
    let document: serde_json::Value = serde_json::from_slice(&document_json)?;
    Ok(render_page(state, move || view! { <ApiReferencePage document /> }).await)
}

async fn receive_stripe_webhook(State(state): StateRef, headers: HeaderMap, body: Body) -> Result<()> {
    let signature = headers.get("stripe-signature").and_then(|value| value.to_str().ok()).unwrap_or_default();
    state.payments.handle_webhook(signature, &read_body(body, MAX_WEBHOOK_BYTES).await?).await
}

/// Adds the security schemes, and the error response of every operation.
fn add_shared_definitions(document: &mut utoipa::openapi::OpenApi) {
    let components = document.components.get_or_insert_default();
    for (name, description) in [("key", "An API key."), ("shopper", "A token from POST /api/v1/shopper-tokens.")] {
        let scheme = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some(description)).build();
        components.add_security_scheme(name, SecurityScheme::Http(scheme));
    }
    let error_response = ResponseBuilder::new()
        .description(
            "Why the call did nothing. After a 503 the outcome is unknown: try again with the same Idempotency-Key.",
        )
        .content(
            "application/problem+json",
            ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build(),
        )
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), error_response.clone().into());
        }
    }
}
