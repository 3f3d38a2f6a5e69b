//! The storefront: the routes of the Leptos `App`, and axum handlers for its forms and downloads.

mod backend;
mod checkout;
mod orders;
mod sales;
mod sign_in;

use std::sync::Arc;

use axum::{
    Router,
    extract::{FromRef, Request, State},
    response::Response,
    routing::{get, post},
};
use doorbuster_app::{
    app::App,
    layout::{Bundle, build_leptos_options},
    pages::backend::PageBackend,
};
use leptos::{config::LeptosOptions, prelude::provide_context};
use leptos_axum::{LeptosRoutes, generate_route_list};

use self::backend::RequestBackend;
use super::{
    assets::ASSETS_DIRECTORY,
    feeds::{Feeds, stream_sale},
    pages::render_request,
    state::{Routes, StateRef},
};
use crate::app_state::AppState;

/// The routes of `App` whose HTML does not depend on the shopper.
const PUBLIC_PAGE_PATHS: [&str; 2] = ["/", "/sales/{id}"];

impl FromRef<&'static AppState> for LeptosOptions {
    fn from_ref(_: &&'static AppState) -> Self {
        build_leptos_options(ASSETS_DIRECTORY, Bundle::default())
    }
}

/// The routes that the page cache wraps.
pub fn public_page_routes() -> Routes {
    build_app_routes(|path| PUBLIC_PAGE_PATHS.contains(&path))
}

/// Every route but [`public_page_routes`].
pub fn routes(feeds: &'static Feeds) -> Routes {
    build_app_routes(|path| !PUBLIC_PAGE_PATHS.contains(&path))
        .route("/sales/{id}/live", get(move |State(state): StateRef, sale_id| stream_sale(state, feeds, sale_id)))
        .route("/sales/{id}/calendar.ics", get(sales::get_calendar_event))
        .route("/sales/{id}/remind", post(sales::request_reminder))
        .route("/pictures/{id}/{size}", get(sales::get_image))
        .route("/sales/{id}/buy", post(orders::submit_purchase))
        .route("/sales/{id}/leave", post(orders::leave_waitlist))
        .route("/orders/{id}/cancel", post(orders::cancel_order))
        .route("/orders/{id}/pay", post(checkout::submit_checkout))
        .route("/orders/{id}/paying", get(checkout::forward_to_provider))
        .route("/orders/{id}/paid", get(checkout::return_from_provider))
        .route("/address", post(checkout::save_address))
        .route("/sign-in", post(sign_in::send_code))
        .route("/sign-in/code", post(sign_in::redeem_code))
        .route("/sign-in/link", post(sign_in::redeem_link))
        .route("/sign-out", post(sign_in::sign_out))
}

fn build_app_routes(is_included: fn(&str) -> bool) -> Routes {
    let mut listings = generate_route_list(App);
    listings.retain(|listing| is_included(listing.path()));
    Router::new().leptos_routes_with_handler(listings, render_app)
}

async fn render_app(State(state): StateRef, mut request: Request) -> Response {
    let backend: Arc<dyn PageBackend> =
        Arc::new(RequestBackend { state, uri: request.uri().clone(), headers: std::mem::take(request.headers_mut()) });
    render_request(state, request, move || {
        provide_context(backend);
        App()
    })
    .await
}
