//! One order, and the actions that staff take on it.

use axum::{extract::State, response::Response};
use doorbuster_app::{admin::order::OrderPage, form::FormState, presentation::AddressExt};
use doorbuster_domain::{delivery::PostalAddress, digest::compute_fingerprint, ids::OrderId, payment::RefundRequest};
use leptos::view;
use serde::Deserialize;

use super::forms::{Flag, Lenient, SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::{Manager, Owner, Staff},
        extract::Path,
        pages::render_form_page,
        state::StateRef,
    },
    identity::Operator,
    infra::{
        error::{Error, Result},
        secret::generate_token,
    },
    orders::Caller,
};

pub async fn show_order(State(state): StateRef, Staff(operator): Staff, Path(id): Path<OrderId>) -> Result<Response> {
    render_order(state, &operator, id, FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ShipmentForm {
    tracking: Trimmed,
}

pub async fn ship_order(
    State(state): StateRef,
    Staff(operator): Staff,
    Path(id): Path<OrderId>,
    SubmittedForm(body, form): SubmittedForm<ShipmentForm>,
) -> Result<Response> {
    let result = state.orders.ship(&operator, &[(id, body.tracking.to_owned())].into()).await;
    respond_to_action(state, &operator, id, form, result.err()).await
}

pub async fn correct_address(
    State(state): StateRef,
    Staff(operator): Staff,
    Path(id): Path<OrderId>,
    SubmittedForm(address, form): SubmittedForm<PostalAddress>,
) -> Result<Response> {
    let result = state.orders.correct_address(&operator, id, address.normalize()).await;
    respond_to_action(state, &operator, id, form, result.err()).await
}

pub async fn mark_paid(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<OrderId>,
) -> Result<Response> {
    let result = state.payments.mark_paid(&operator, id).await;
    respond_to_action(state, &operator, id, FormState::default(), result.err()).await
}

pub async fn cancel_order(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<OrderId>,
) -> Result<Response> {
    let result = state.orders.cancel(&Caller::Operator(operator.clone()), id).await;
    respond_to_action(state, &operator, id, FormState::default(), result.err()).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RefundForm {
    #[serde(rename = "payment")]
    payment_number: Lenient<i64>,
    /// Empty means the whole refundable amount.
    amount: Trimmed,
    restock: Flag,
    #[serde(rename = "key")]
    idempotency_key: Option<Trimmed>,
}

pub async fn refund_order(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<OrderId>,
    SubmittedForm(body, form): SubmittedForm<RefundForm>,
) -> Result<Response> {
    let result = request_refund(state, &operator, id, body).await;
    respond_to_action(state, &operator, id, form, result.err()).await
}

async fn request_refund(state: &AppState, operator: &Operator, id: OrderId, body: RefundForm) -> Result<()> {
    let currency = state.orders.load_summary(id).await?.order.currency;
    let amount = body.amount.into_non_empty().map(|input| currency.parse(&input)).transpose();
    let request = RefundRequest {
        payment_number: body.payment_number.0,
        amount: amount.map_err(|message| Error::invalid("amount", message))?,
        restock: body.restock.0,
        idempotency_key: body.idempotency_key.map(|key| compute_fingerprint(b"", key.as_bytes())),
    };
    state.payments.refund(operator, id, request).await.map(drop)
}

pub async fn restock_order(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<OrderId>,
) -> Result<Response> {
    let result = state.payments.restock(&operator, id).await;
    respond_to_action(state, &operator, id, FormState::default(), result.err()).await
}

pub async fn erase_shopper(
    State(state): StateRef,
    Owner(operator): Owner,
    Path(id): Path<OrderId>,
) -> Result<Response> {
    let result = state.shopper_accounts.erase(&operator, id).await;
    respond_to_action(state, &operator, id, FormState::default(), result.err()).await
}

/// Redirects to the order's page, or renders it with `form` and `error`.
async fn respond_to_action(
    state: &'static AppState,
    operator: &Operator,
    id: OrderId,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    match error {
        None => Ok(redirect_to(&format!("/admin/orders/{id}"))),
        Some(_) => render_order(state, operator, id, form, error).await,
    }
}

async fn render_order(
    state: &'static AppState,
    operator: &Operator,
    id: OrderId,
    mut form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let details = state.orders.get_details(&Caller::Operator(operator.clone()), id).await?;
    let history = state.orders.list_history(operator, details.summary.order).await?;
    if !form.contains("name")
        && let Some(address) = &details.summary.address
    {
        form.extend(PostalAddress::FIELDS.into_iter().zip(address.values()));
    }
    if !form.contains("tracking") {
        form.set("tracking", &details.summary.tracking);
    }
    // The idempotency key of the refund form: submitting it twice refunds once.
    form.set("key", generate_token());
    render_form_page(state, form, error, move || view! { <OrderPage details history /> }).await
}
