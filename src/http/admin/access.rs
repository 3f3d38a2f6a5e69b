//! Staff sign-in, password reset and account setup.

use axum::{
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use doorbuster_app::{
    admin::access::{PasswordResetPage, SetupPage, SignInPage},
    form::FormState,
};
use leptos::view;
use serde::Deserialize;

use super::forms::{SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::{ClientNetwork, STAFF_COOKIE, build_cookie, get_cookie},
        extract::Query,
        pages::{render_form_page, render_page},
        state::StateRef,
    },
    identity::{self, MIN_PASSWORD_CHARS, SESSION_LIFETIME_SECONDS},
    infra::error::{Error, Result},
};

pub async fn show_sign_in(State(state): StateRef) -> Result<Response> {
    let has_staff = identity::has_staff(&state.database).await?;
    Ok(render_page(state, move || view! { <SignInPage has_staff /> }).await)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignInForm {
    email: Trimmed,
    password: String,
    code: Trimmed,
}

pub async fn sign_in(
    State(state): StateRef,
    ClientNetwork(network): ClientNetwork,
    SubmittedForm(body, form): SubmittedForm<SignInForm>,
) -> Result<Response> {
    match state.staff.sign_in(network, &body.email, &body.password, &body.code).await {
        Ok(session) => Ok(redirect_with_session(state, &session)),
        Err(error) => render_form_page(state, form, error, || view! { <SignInPage has_staff=true /> }).await,
    }
}

pub async fn sign_out(State(state): StateRef, headers: HeaderMap) -> Result<impl IntoResponse> {
    state.staff.sign_out(&get_cookie(&headers, STAFF_COOKIE).unwrap_or_default()).await?;
    Ok((build_cookie(state, STAFF_COOKIE, "", 0), Redirect::to("/admin/sign-in")))
}

pub async fn show_password_reset(State(state): StateRef) -> Response {
    render_page(state, || view! { <PasswordResetPage is_sent=false /> }).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PasswordResetForm {
    email: Trimmed,
}

pub async fn request_password_reset(
    State(state): StateRef,
    ClientNetwork(network): ClientNetwork,
    SubmittedForm(body, form): SubmittedForm<PasswordResetForm>,
) -> Result<Response> {
    let error = state.staff.request_password_reset(network, &body.email).await.err();
    let is_sent = error.is_none();
    render_form_page(state, form, error, move || view! { <PasswordResetPage is_sent /> }).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SetupQuery {
    token: Trimmed,
}

pub async fn show_setup(State(state): StateRef, Query(query): Query<SetupQuery>) -> Result<Response> {
    render_setup(state, &query.token, FormState::from_iter([("token", &*query.token)]), None).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SetupForm {
    token: Trimmed,
    email: Trimmed,
    password: String,
}

pub async fn redeem_link(
    State(state): StateRef,
    SubmittedForm(body, form): SubmittedForm<SetupForm>,
) -> Result<Response> {
    match state.staff.redeem_link(&body.token, &body.email, &body.password).await {
        Ok(Some(session)) => Ok(redirect_with_session(state, &session)),
        Ok(None) => Ok(redirect_to("/admin/sign-in")),
        Err(error) => render_setup(state, &body.token, form, Some(error)).await,
    }
}

async fn render_setup(
    state: &'static AppState,
    token: &str,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let account_email = state.staff.find_link_account(token).await?;
    let page = move || view! { <SetupPage account_email min_password_chars=MIN_PASSWORD_CHARS /> };
    render_form_page(state, form, error, page).await
}

/// Sets the session cookie and redirects to the admin's front page.
pub fn redirect_with_session(state: &AppState, session: &str) -> Response {
    (build_cookie(state, STAFF_COOKIE, session, SESSION_LIFETIME_SECONDS), Redirect::to("/admin")).into_response()
}
