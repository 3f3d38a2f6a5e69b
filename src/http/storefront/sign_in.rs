//! The shoppers' sign-in and sign-out forms.

use axum::{
    extract::{FromRequestParts, State},
    http::{HeaderMap, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use doorbuster_app::{
    form::FormState,
    i18n::Language,
    pages::sign_in::{SignInCodePage, SignInPage, sanitize_next_path},
};
use leptos::view;
use serde::Deserialize;

use crate::{
    app_state::AppState,
    http::{
        auth::{ClientNetwork, SHOPPER_COOKIE, authenticate_shopper, build_cookie},
        extract::Form,
        pages::render_form_page,
        state::StateRef,
    },
    identity::{SignInOrigin, TOKEN_LIFETIME_SECONDS},
    infra::error::{Error, Result},
};

impl FromRequestParts<&'static AppState> for SignInOrigin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        let ClientNetwork(network) = ClientNetwork::from_request_parts(parts, state).await?;
        Ok(Self { network, language: Language::current() })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EmailForm {
    email: String,
    /// The solution of the proof-of-work puzzle, if one was set.
    proof: String,
    next: String,
}

pub async fn send_code(State(state): StateRef, origin: SignInOrigin, Form(form): Form<EmailForm>) -> Result<Response> {
    let mut form_state = FormState::from_iter([("email", &form.email), ("next", &form.next)]);
    let next_path = sanitize_next_path(&form.next);
    match state.shopper_sign_in.send_code(origin, form.email.trim(), form.proof.trim(), next_path).await {
        Ok(Some(challenge)) => {
            form_state.set("challenge", challenge);
            render_form_page(state, form_state, None, SignInCodePage).await
        }
        Ok(None) => {
            let puzzle = state.shopper_sign_in.create_puzzle()?;
            render_form_page(state, form_state, None, move || view! { <SignInPage puzzle /> }).await
        }
        Err(error) => render_form_page(state, form_state, error, || view! { <SignInPage /> }).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CodeForm {
    email: String,
    challenge: String,
    code: String,
    next: String,
}

pub async fn redeem_code(State(state): StateRef, origin: SignInOrigin, Form(form): Form<CodeForm>) -> Result<Response> {
    let CodeForm { email, challenge, code, next } = form;
    match state.shopper_sign_in.redeem_code(origin, challenge.trim(), code.trim()).await {
        Ok(token) => Ok(complete_sign_in(state, &token, &next)),
        Err(error) => {
            let fields = [("email", email), ("challenge", challenge), ("code", code), ("next", next)];
            render_form_page(state, FormState::from_iter(fields), error, SignInCodePage).await
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LinkForm {
    token: String,
    next: String,
}

pub async fn redeem_link(State(state): StateRef, origin: SignInOrigin, Form(form): Form<LinkForm>) -> Result<Response> {
    let token = state.shopper_sign_in.redeem_link(origin, form.token.trim()).await?;
    Ok(complete_sign_in(state, &token, &form.next))
}

fn complete_sign_in(state: &AppState, token: &str, next: &str) -> Response {
    let cookie = build_cookie(state, SHOPPER_COOKIE, token, TOKEN_LIFETIME_SECONDS);
    (cookie, Redirect::to(sanitize_next_path(next))).into_response()
}

pub async fn sign_out(State(state): StateRef, request_headers: HeaderMap) -> Result<impl IntoResponse> {
    match authenticate_shopper(state, &request_headers) {
        Ok(shopper) => state.shoppers.sign_out(&shopper).await?,
        Err(Error::Unauthenticated | Error::Blocked) => {}
        Err(error) => return Err(error),
    }
    Ok((build_cookie(state, SHOPPER_COOKIE, "", 0), Redirect::to("/")))
}
