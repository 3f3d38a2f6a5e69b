//! The signed-in staff member's password and authenticator.

use axum::{extract::State, response::Response};
use doorbuster_app::{admin::team::AccountPage, form::FormState};
use leptos::view;
use serde::Deserialize;

use super::{
    access::redirect_with_session,
    forms::{SubmittedForm, Trimmed, redirect_to},
};
use crate::{
    app_state::AppState,
    http::{auth::Staff, pages::render_form_page, state::StateRef},
    identity::Operator,
    infra::error::{Error, Result},
};

pub async fn show_account(State(state): StateRef, Staff(operator): Staff) -> Result<Response> {
    render_account(state, operator, "", FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum AccountAction {
    Password,
    #[default]
    #[serde(other)]
    ToggleAuthenticator,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AccountForm {
    #[serde(rename = "do")]
    action: AccountAction,
    #[serde(rename = "current")]
    current_password: String,
    #[serde(rename = "password")]
    new_password: String,
    secret: Trimmed,
    code: Trimmed,
}

pub async fn update_account(
    State(state): StateRef,
    Staff(operator): Staff,
    SubmittedForm(body, form): SubmittedForm<AccountForm>,
) -> Result<Response> {
    let result = match body.action {
        AccountAction::Password => state
            .staff
            .change_password(&operator, &body.current_password, &body.new_password)
            .await
            .map(|session| redirect_with_session(state, &session)),
        AccountAction::ToggleAuthenticator => {
            state.staff.toggle_totp(&operator, &body.secret, &body.code).await.map(|()| redirect_to("/admin/account"))
        }
    };
    match result {
        Ok(response) => Ok(response),
        Err(error) => render_account(state, operator, &body.secret, form, Some(error)).await,
    }
}

/// `offered_secret` is the TOTP secret of the submitted form, which the authenticator app may hold already.
async fn render_account(
    state: &'static AppState,
    operator: Operator,
    offered_secret: &str,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let enrollment = state.staff.start_totp_enrollment(&operator, offered_secret).await?;
    let (email, role) = (operator.name.clone(), operator.role());
    render_form_page(state, form, error, move || view! { <AccountPage email role enrollment /> }).await
}
