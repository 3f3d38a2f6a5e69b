//! API keys and webhooks.

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::integrations::{ApiKeysPage, WebhooksPage},
    form::FormState,
};
use leptos::view;
use serde::Deserialize;

use super::forms::{Flag, SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::Owner,
        extract::{Path, Query},
        pages::render_form_page,
        state::StateRef,
    },
    identity::{
        Operator,
        api_keys::{create_api_key, list_api_keys, revoke_api_key},
    },
    infra::error::{Error, Result},
};

const WEBHOOKS_PATH: &str = "/admin/webhooks";

pub async fn show_keys(State(state): StateRef, Owner(operator): Owner) -> Result<Response> {
    render_keys(state, &operator, None, FormState::default(), None).await
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeyAccess {
    Full,
    #[default]
    #[serde(other)]
    Read,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KeyForm {
    name: Trimmed,
    access: KeyAccess,
}

pub async fn create_key(
    State(state): StateRef,
    Owner(operator): Owner,
    SubmittedForm(body, form): SubmittedForm<KeyForm>,
) -> Result<Response> {
    match create_api_key(&state.database, &operator, &body.name, body.access == KeyAccess::Read).await {
        Ok(secret) => render_keys(state, &operator, Some(secret), FormState::default(), None).await,
        Err(error) => render_keys(state, &operator, None, form, Some(error)).await,
    }
}

pub async fn revoke_key(State(state): StateRef, Owner(operator): Owner, Path(id): Path<i64>) -> Result<Response> {
    revoke_api_key(&state.database, &operator, id).await?;
    Ok(redirect_to("/admin/keys"))
}

async fn render_keys(
    state: &'static AppState,
    operator: &Operator,
    new_secret: Option<String>,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let keys = list_api_keys(&state.database, operator).await?;
    render_form_page(state, form, error, move || view! { <ApiKeysPage keys new_secret /> }).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeliveryQuery {
    undelivered: Flag,
}

pub async fn show_webhooks(
    State(state): StateRef,
    Owner(operator): Owner,
    Query(query): Query<DeliveryQuery>,
) -> Result<Response> {
    render_webhooks(state, &operator, query, FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EndpointForm {
    url: Trimmed,
}

pub async fn add_endpoint(
    State(state): StateRef,
    Owner(operator): Owner,
    SubmittedForm(body, form): SubmittedForm<EndpointForm>,
) -> Result<Response> {
    match state.webhooks.add_endpoint(&operator, &body.url).await {
        Ok(()) => Ok(redirect_to(WEBHOOKS_PATH)),
        Err(error) => render_webhooks(state, &operator, DeliveryQuery::default(), form, Some(error)).await,
    }
}

pub async fn remove_endpoint(State(state): StateRef, Owner(operator): Owner, Path(id): Path<i64>) -> Result<Response> {
    state.webhooks.remove_endpoint(&operator, id).await?;
    Ok(redirect_to(WEBHOOKS_PATH))
}

pub async fn resend_delivery(State(state): StateRef, Owner(operator): Owner, Path(id): Path<i64>) -> Result<Response> {
    state.webhooks.resend(&operator, id).await?;
    Ok(redirect_to(WEBHOOKS_PATH))
}

async fn render_webhooks(
    state: &'static AppState,
    operator: &Operator,
    query: DeliveryQuery,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let endpoints = state.webhooks.list_endpoints(operator)?;
    let deliveries = state.webhooks.list_deliveries(operator, query.undelivered.0).await?;
    render_form_page(state, form, error, move || view! { <WebhooksPage endpoints deliveries /> }).await
}
