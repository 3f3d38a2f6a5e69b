//! The checkout and address forms, and the pages around the payment provider's.

use std::time::Duration;

use axum::{
    extract::State,
    http::header::REFRESH,
    response::{IntoResponse, Redirect, Response},
};
use doorbuster_app::{
    pages::{
        address::{AddressPage, build_address_form},
        notice::NoticePage,
        orders::OrderPage,
        sign_in::sanitize_next_path,
    },
    presentation::AddressExt,
    t,
};
use doorbuster_domain::{
    command::CheckoutChoice,
    delivery::PostalAddress,
    ids::OrderId,
    order::OrderState,
    payment::{Payment, PaymentMethod, PaymentState},
};
use leptos::view;
use serde::Deserialize;

use crate::{
    app_state::AppState,
    http::{
        extract::{Form, Path},
        pages::{render_form_page, render_page},
        state::StateRef,
    },
    identity::Shopper,
    infra::error::{Error, Result},
    orders::Caller,
};

/// The delays between reads of a payment that a job is updating from the provider.
const POLL_DELAYS_MS: [u64; 6] = [100, 150, 250, 500, 1000, 1000];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckoutForm {
    /// `free`, or the name of a payment method. Any other value only saves the address.
    #[serde(rename = "do")]
    action: String,
    #[serde(flatten)]
    address: PostalAddress,
}

/// The checkout command validates everything, so the order is read only to render a field error.
pub async fn submit_checkout(
    State(state): StateRef,
    Path(id): Path<OrderId>,
    shopper: Shopper,
    Form(form): Form<CheckoutForm>,
) -> Result<Response> {
    let choice = match form.action.trim() {
        "free" => CheckoutChoice::ConfirmFree,
        method => method.parse().map_or(CheckoutChoice::SaveAddress, CheckoutChoice::Pay),
    };
    let is_online = matches!(choice, CheckoutChoice::Pay(PaymentMethod::Online));
    let path_suffix = match state.payments.check_out(&shopper, id, choice, form.address.normalize()).await {
        Ok(()) if is_online => "/paying",
        // After a repeated submission or the deadline, the order page shows the order's state.
        Ok(()) | Err(Error::Conflict { code: "not_held", .. }) => "",
        Err(error @ Error::Invalid(_)) => {
            let details = state.orders.get_details(&Caller::Shopper(shopper), id).await?;
            let payment_methods = state.payments.list_methods(details.summary.test_mode, &details.checkout);
            let page = move || view! { <OrderPage details payment_methods /> };
            // Boxed, so that a successful checkout does not allocate room for this future.
            return Box::pin(render_form_page(state, build_address_form(&form.address), error, page)).await;
        }
        Err(error) => return Err(error),
    };
    Ok(Redirect::to(&format!("/orders/{id}{path_suffix}")).into_response())
}

/// Returns the order's open online payment as soon as `is_ready` holds for it, or when [`POLL_DELAYS_MS`] run out.
/// Returns `None` as soon as there is no such payment.
async fn poll_open_payment(
    state: &AppState,
    caller: &Caller,
    id: OrderId,
    is_ready: impl Fn(&Payment) -> bool,
) -> Result<Option<Payment>> {
    let mut delays = POLL_DELAYS_MS.into_iter();
    loop {
        let details = state.orders.get_details(caller, id).await?;
        let is_payable = matches!(details.summary.order.state, OrderState::Held | OrderState::Expired);
        let payment = details.payments.into_iter().find(|payment| {
            is_payable && payment.method == PaymentMethod::Online && payment.state == PaymentState::Open
        });
        match delays.next() {
            Some(delay_ms) if payment.as_ref().is_some_and(|payment| !is_ready(payment)) => {
                tokio::time::sleep(Duration::from_millis(delay_ms)).await;
            }
            _ => return Ok(payment),
        }
    }
}

/// `refresh` is the value of the `Refresh` header.
async fn render_waiting_page(
    state: &AppState,
    refresh: String,
    message: String,
    (link_label, link_href): (String, String),
) -> Response {
    let page = move || view! { <NoticePage title=t!("One moment") message link_label link_href /> };
    ([(REFRESH, refresh)], render_page(state, page).await).into_response()
}

/// Responds with a page instead of a redirect, because the CSP does not let a form submission leave the site.
pub async fn forward_to_provider(
    State(state): StateRef,
    Path(id): Path<OrderId>,
    shopper: Shopper,
) -> Result<Response> {
    let (caller, order_path) = (Caller::Shopper(shopper), format!("/orders/{id}"));
    let Some(payment) = poll_open_payment(state, &caller, id, |payment| payment.url.is_some()).await? else {
        return Ok(Redirect::to(&order_path).into_response());
    };
    let (refresh, message, link) = match payment.url {
        Some(url) => (format!("0; url={url}"), t!("Taking you to the payment page."), (t!("Continue"), url)),
        None => {
            let message = t!("The payment page is slow to answer. We keep trying.");
            ("2".to_owned(), message, (t!("See your order"), order_path))
        }
    };
    Ok(render_waiting_page(state, refresh, message, link).await)
}

/// A return from the provider does not prove a payment, so it only schedules a status check.
pub async fn return_from_provider(
    State(state): StateRef,
    Path(id): Path<OrderId>,
    shopper: Shopper,
) -> Result<Response> {
    let (caller, order_path) = (Caller::Shopper(shopper), format!("/orders/{id}"));
    if let Some(payment) = poll_open_payment(state, &caller, id, |_| true).await? {
        state.payments.check_after_return(id, payment.number).await?;
    }
    if poll_open_payment(state, &caller, id, |_| false).await?.is_none() {
        return Ok(Redirect::to(&order_path).into_response());
    }
    let message = t!("We are confirming your payment, and will mail you the receipt.");
    Ok(render_waiting_page(state, "10".to_owned(), message, (t!("See your order"), order_path)).await)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AddressForm {
    next: String,
    #[serde(flatten)]
    address: PostalAddress,
}

pub async fn save_address(State(state): StateRef, shopper: Shopper, Form(form): Form<AddressForm>) -> Result<Response> {
    if let Err(error) = state.shopper_accounts.save_address(&shopper, &form.address.normalize()).await {
        let mut form_state = build_address_form(&form.address);
        form_state.set("next", form.next);
        return render_form_page(state, form_state, error, AddressPage).await;
    }
    let next_path = if form.next.trim().is_empty() { "/orders" } else { sanitize_next_path(&form.next) };
    Ok(Redirect::to(next_path).into_response())
}
