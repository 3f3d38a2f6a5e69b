//! The forms that create and give up orders and waitlist entries.

use axum::{extract::State, http::HeaderMap, response::Redirect};
use axum_extra::extract::CookieJar;
use doorbuster_domain::{
    ids::{OrderId, SaleId},
    rejection::RejectionReason,
    translatable,
};
use serde::Deserialize;

use crate::{
    app_state::AppState,
    http::{
        auth::{build_cookie, get_cookie},
        extract::{Form, Path},
        purchase::{Purchase, PurchaseIntent, PurchaseOutcome},
        state::StateRef,
    },
    identity::{Shopper, TOKEN_LIFETIME_SECONDS},
    infra::{
        error::{Error, Result},
        secret::generate_token,
    },
    orders::Caller,
};

/// A cached page cannot contain an idempotency key, so the form's key is derived from this cookie. It changes when the
/// shopper opens an order page. Until then, submitting the form again is a retry.
const IDEMPOTENCY_COOKIE: &str = "doorbuster_round";

pub fn build_idempotency_cookie(state: &AppState) -> CookieJar {
    build_cookie(state, IDEMPOTENCY_COOKIE, &generate_token(), TOKEN_LIFETIME_SECONDS)
}

/// The buy box's form. The fields are strings, so that each gets its own message if it does not parse.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PurchaseForm {
    variant_id: String,
    quantity: String,
    /// `join` joins the waitlist. Any other value reserves.
    #[serde(rename = "do")]
    action: String,
}

impl PurchaseForm {
    fn parse(&self, sale_id: SaleId) -> Result<Purchase> {
        let invalid_variant = |_| Error::invalid("variant_id", translatable!("Choose an option first."));
        let invalid_quantity =
            |_| Error::invalid("quantity", translatable!("Enter how many you want, as a whole number."));
        Ok(Purchase {
            sale_id,
            variant_id: self.variant_id.trim().parse().map_err(invalid_variant)?,
            quantity: self.quantity.trim().parse().map_err(invalid_quantity)?,
        })
    }
}

/// Does for a browser without scripts what the buy box's island does: it supplies the idempotency key, joins the
/// waitlist if the sale requires that, and navigates to the result.
pub async fn submit_purchase(
    State(state): StateRef,
    Path(sale_id): Path<SaleId>,
    shopper: Shopper,
    request_headers: HeaderMap,
    Form(form): Form<PurchaseForm>,
) -> Result<Redirect> {
    let purchase = form.parse(sale_id)?;
    let cookie = get_cookie(&request_headers, IDEMPOTENCY_COOKIE).unwrap_or_default();
    let idempotency_key = &format!("{} {cookie} {} {}", shopper.signed_in_at, purchase.variant_id, purchase.quantity);
    let intent =
        if form.action == "join" { PurchaseIntent::JoinWaitlist } else { PurchaseIntent::Reserve { idempotency_key } };
    let outcome = match purchase.submit(state, &shopper, intent).await {
        Err(Error::Rejected(RejectionReason::WaitlistOnly | RejectionReason::AlreadyOnWaitlist)) => {
            purchase.submit(state, &shopper, PurchaseIntent::JoinWaitlist).await?
        }
        outcome => outcome?,
    };
    Ok(Redirect::to(&match outcome {
        PurchaseOutcome::Reserved(order_id) => format!("/orders/{order_id}"),
        PurchaseOutcome::Waitlisted => format!("/sales/{sale_id}/line"),
    }))
}

pub async fn leave_waitlist(State(state): StateRef, Path(id): Path<SaleId>, shopper: Shopper) -> Result<Redirect> {
    state.orders.leave_waitlist(&shopper, id).await?;
    Ok(Redirect::to(&format!("/sales/{id}")))
}

pub async fn cancel_order(State(state): StateRef, Path(id): Path<OrderId>, shopper: Shopper) -> Result<Redirect> {
    state.orders.cancel(&Caller::Shopper(shopper), id).await?;
    Ok(Redirect::to(&format!("/orders/{id}")))
}
