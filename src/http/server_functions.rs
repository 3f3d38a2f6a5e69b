//! Mounts the server functions, and implements their backend.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{Extensions, HeaderMap, HeaderValue, StatusCode, header::CACHE_CONTROL},
    response::{IntoResponse, Response},
    routing::post,
};
use doorbuster_app::server_functions::{ReservationReply, ServerFunctionBackend, SessionStatus};
use doorbuster_domain::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
    time::Timestamp,
};
use leptos::{prelude::provide_context, server_fn::axum::server_fn_paths};

use super::{
    auth::authenticate_shopper,
    extract::read_body,
    purchase::{Purchase, PurchaseIntent, PurchaseOutcome},
    state::{Routes, StateRef},
};
use crate::{
    app_state::AppState,
    identity::Shopper,
    infra::error::{Error, Result},
};

const MAX_BODY_BYTES: usize = 4096;

pub fn routes() -> Routes {
    server_fn_paths().fold(Router::new(), |routes, (path, _)| routes.route(path, post(call_server_function)))
}

async fn call_server_function(State(state): StateRef, request: Request) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let shopper = authenticate_shopper(state, &parts.headers);
    if shopper == Err(Error::RateLimited) {
        return Err(Error::RateLimited);
    }
    let body = Body::from(read_body(body, MAX_BODY_BYTES).await?);
    // `leptos_axum` clones both, and no server function reads them.
    (parts.headers, parts.extensions) = (HeaderMap::new(), Extensions::new());
    let backend: Arc<dyn ServerFunctionBackend> = Arc::new(RequestBackend { state, shopper });
    let provide_backend = move || provide_context(Arc::clone(&backend));
    let request = Request::from_parts(parts, body);
    let mut response = leptos_axum::handle_server_fns_with_context(provide_backend, request).await.into_response();
    // No server function returns an `Err`, so this status means that the arguments did not deserialize.
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
        return Err(Error::Malformed("These are not the arguments of this function.".to_owned()));
    }
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

struct RequestBackend {
    state: &'static AppState,
    shopper: Result<Shopper>,
}

impl RequestBackend {
    async fn submit_purchase(&self, purchase: Purchase, intent: PurchaseIntent<'_>) -> ReservationReply {
        let outcome = match &self.shopper {
            Ok(shopper) => purchase.submit(self.state, shopper, intent).await,
            Err(error) => Err(error.clone()),
        };
        match outcome {
            Ok(PurchaseOutcome::Reserved(order_id)) => ReservationReply::Reserved(order_id),
            Ok(PurchaseOutcome::Waitlisted) => ReservationReply::Waitlisted,
            Err(Error::Rejected(reason)) => ReservationReply::Rejected(reason),
            Err(Error::Unauthenticated | Error::Forbidden) => ReservationReply::Unauthenticated,
            Err(Error::Busy | Error::Internal) => ReservationReply::Busy,
            Err(error) => ReservationReply::Invalid(error.to_user_message()),
        }
    }
}

#[async_trait::async_trait]
impl ServerFunctionBackend for RequestBackend {
    fn now(&self) -> Timestamp {
        self.state.now()
    }

    async fn reserve(&self, sale_id: SaleId, variant_id: VariantId, quantity: Quantity, key: &str) -> ReservationReply {
        let intent = PurchaseIntent::Reserve { idempotency_key: key };
        self.submit_purchase(Purchase { sale_id, variant_id, quantity }, intent).await
    }

    async fn join_waitlist(&self, sale_id: SaleId, variant_id: VariantId, quantity: Quantity) -> ReservationReply {
        self.submit_purchase(Purchase { sale_id, variant_id, quantity }, PurchaseIntent::JoinWaitlist).await
    }

    async fn get_session_status(&self, sale_id: SaleId) -> SessionStatus {
        let Ok(shopper) = &self.shopper else { return SessionStatus::Anonymous };
        let status = self.state.orders.get_shopper_status(shopper, sale_id).await;
        status.map_or_else(|_| SessionStatus::Busy(shopper.email.clone()), SessionStatus::Authenticated)
    }
}
