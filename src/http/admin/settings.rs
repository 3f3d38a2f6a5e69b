//! The shop's profile.

use axum::{body::Bytes, extract::State, response::Response};
use doorbuster_app::{admin::settings::SettingsPage, form::FormState, i18n::Language};
use doorbuster_domain::{
    currency::Currency,
    profile::{Color, Profile},
    time_zone::TimeZone,
};
use leptos::view;
use serde::Deserialize;

use super::forms::{Flag, Trimmed, parse_body, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::Owner,
        extract::{Query, Upload},
        pages::render_form_page,
        state::StateRef,
    },
    identity::Operator,
    infra::error::{Error, Result},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SettingsQuery {
    saved: Flag,
}

pub async fn show_settings(State(state): StateRef, _: Owner, Query(query): Query<SettingsQuery>) -> Result<Response> {
    let site = state.site();
    let profile = &site.profile;
    let form = FormState::from_iter([
        ("accent", &format!("#{}", profile.accent.to_hex())),
        ("name", &profile.name),
        ("seller", &profile.seller),
        ("terms", &profile.terms),
        ("refund_policy", &profile.refund_policy),
        ("currency", &profile.currency),
        ("time_zone", &profile.time_zone),
        ("language", &profile.language),
    ]);
    render_form_page(state, form, None, move || view! { <SettingsPage is_saved=query.saved.0 /> }).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SettingsForm {
    name: Trimmed,
    remove_logo: Flag,
    accent: Trimmed,
    seller: Trimmed,
    terms: Trimmed,
    refund_policy: Trimmed,
    currency: Trimmed,
    time_zone: Trimmed,
    language: Trimmed,
}

pub async fn save_settings(
    State(state): StateRef,
    Owner(operator): Owner,
    Upload(form, mut files): Upload,
) -> Result<Response> {
    match save_profile(state, &operator, parse_body(&form)?, files.pop()).await {
        Ok(()) => Ok(redirect_to("/admin/settings?saved=true")),
        Err(error) => render_form_page(state, form, error, || view! { <SettingsPage is_saved=false /> }).await,
    }
}

/// `logo_file` is the name and content of a newly uploaded logo.
async fn save_profile(
    state: &AppState,
    operator: &Operator,
    body: SettingsForm,
    logo_file: Option<(String, Bytes)>,
) -> Result<()> {
    let logo = match logo_file {
        Some((file_name, content)) => Some(state.images.add(operator, &file_name, content).await?),
        None => state.site().profile.logo.filter(|_| !body.remove_logo.0),
    };
    let profile = Profile {
        name: body.name.to_owned(),
        logo,
        accent: Color::parse(&body.accent)
            .ok_or_else(|| Error::invalid("accent", "Enter a colour such as #d33d1c."))?,
        seller: body.seller.to_owned(),
        terms: body.terms.to_owned(),
        refund_policy: body.refund_policy.to_owned(),
        currency: Currency::from_code(&body.currency).map_or("", Currency::code).to_owned(),
        time_zone: TimeZone::from_name(&body.time_zone).as_ref().map_or("", TimeZone::name).to_owned(),
        language: Language::from_tag(&body.language).map_or("", Language::tag).to_owned(),
    };
    state.staff.save_profile(operator, &profile).await
}
