//! The router that every request goes through.

use axum::{Router, extract::State, http::StatusCode, middleware::from_fn_with_state, routing::get};

use super::{
    admin, api, assets,
    error_pages::serve_page,
    feeds::Feeds,
    page_cache::PageCacheLayer,
    server_functions,
    state::{Routes, StateRef},
    storefront,
};
use crate::{app_state::AppState, infra::error::Error};

/// Request bodies are limited to axum's default of 2 MiB, unless a route sets another limit.
///
/// The API and the server functions have no middleware: a layer costs a large share of the time that a rejection takes.
pub fn build_router(state: &'static AppState, page_cache: PageCacheLayer, feeds: &'static Feeds) -> Router {
    let with_error_pages = |routes: Routes| {
        routes
            .method_not_allowed_fallback(async || Error::MethodNotAllowed)
            .layer(from_fn_with_state(state, serve_page))
    };
    let uncached_pages = storefront::routes(feeds).merge(admin::routes()).fallback(async || Error::NotFound);
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(check_readiness))
        .merge(api::routes())
        .merge(server_functions::routes())
        .merge(assets::routes())
        .method_not_allowed_fallback(async || Error::MethodNotAllowed)
        .merge(with_error_pages(storefront::public_page_routes()).route_layer(page_cache))
        .merge(with_error_pages(uncached_pages))
        .with_state(state)
}

/// The shop sells without Redis, so a Redis outage alone does not fail the check.
async fn check_readiness(State(state): StateRef) -> (StatusCode, &'static str) {
    match (state.database.check_available(), state.redis.is_connected()) {
        _ if state.runtimes.shutdown.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "stopping"),
        (Err(_), _) => (StatusCode::SERVICE_UNAVAILABLE, "MySQL is not answering"),
        (Ok(()), false) => (StatusCode::OK, "ready, without Redis"),
        (Ok(()), true) => (StatusCode::OK, "ready"),
    }
}
