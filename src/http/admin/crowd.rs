//! Who may buy: the invite list, shoppers who share a risk signal, and the blocklist.

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::crowd::{BlocklistPage, CrowdPage},
    form::FormState,
};
use doorbuster_domain::ids::{SaleId, ShopperId};
use leptos::view;
use serde::Deserialize;

use super::forms::{SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    catalog::InviteChange,
    http::{auth::Manager, extract::Path, pages::render_form_page, state::StateRef},
    identity::Operator,
    infra::error::{Error, Result},
};

const BLOCKLIST_PATH: &str = "/admin/blocked";

pub async fn show_crowd(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    render_crowd(state, &operator, id, FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CrowdAction {
    Cancel,
    CancelAll,
    Uninvite,
    #[default]
    #[serde(other)]
    Invite,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CrowdForm {
    #[serde(rename = "do")]
    action: CrowdAction,
    /// The shopper ids of the whole group, separated by spaces.
    #[serde(rename = "all")]
    group_shopper_ids: String,
    emails: String,
}

pub async fn update_crowd(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    SubmittedForm(body, form): SubmittedForm<CrowdForm>,
) -> Result<Response> {
    let result = match body.action {
        CrowdAction::Cancel => {
            state.shopper_accounts.remove_from_sale(&operator, id, &form.list_checked_ids("pick")).await
        }
        CrowdAction::CancelAll => {
            let shopper_ids: Vec<ShopperId> =
                body.group_shopper_ids.split_whitespace().filter_map(|id| id.parse().ok()).collect();
            state.shopper_accounts.remove_from_sale(&operator, id, &shopper_ids).await
        }
        CrowdAction::Invite => update_invites(state, &operator, id, &body.emails, InviteChange::Add).await,
        CrowdAction::Uninvite => update_invites(state, &operator, id, &body.emails, InviteChange::Remove).await,
    };
    match result {
        Ok(()) => Ok(redirect_to(&format!("/admin/sales/{id}/crowd"))),
        Err(error) => render_crowd(state, &operator, id, form, Some(error)).await,
    }
}

/// `input` holds email addresses, separated by whitespace, commas or semicolons.
async fn update_invites(
    state: &AppState,
    operator: &Operator,
    id: SaleId,
    input: &str,
    change: InviteChange,
) -> Result<()> {
    let tokens = input.split(|character: char| character.is_whitespace() || matches!(character, ',' | ';'));
    let emails: Vec<String> = tokens.filter(|token| !token.is_empty()).map(str::to_owned).collect();
    match state.catalog.update_invites(operator, id, &emails, change).await {
        Err(error @ Error::Invalid(_)) => Err(Error::invalid("emails", error.to_user_message())),
        result => result.map(drop),
    }
}

async fn render_crowd(
    state: &'static AppState,
    operator: &Operator,
    id: SaleId,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(operator, id).await?;
    let groups = state.shopper_accounts.list_risk_groups(operator, id).await?;
    let invite_count = state.catalog.count_invites(id).await?;
    render_form_page(state, form, error, move || view! { <CrowdPage sale groups invite_count /> }).await
}

pub async fn show_blocklist(State(state): StateRef, Manager(operator): Manager) -> Result<Response> {
    render_blocklist(state, &operator, FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BlocklistForm {
    pattern: Trimmed,
}

pub async fn add_to_blocklist(
    State(state): StateRef,
    Manager(operator): Manager,
    SubmittedForm(body, form): SubmittedForm<BlocklistForm>,
) -> Result<Response> {
    match state.blocklist.block(&operator, &body.pattern).await {
        Ok(()) => Ok(redirect_to(BLOCKLIST_PATH)),
        Err(error) => render_blocklist(state, &operator, form, Some(error)).await,
    }
}

pub async fn remove_from_blocklist(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<i64>,
) -> Result<Response> {
    state.blocklist.unblock(&operator, id).await?;
    Ok(redirect_to(BLOCKLIST_PATH))
}

async fn render_blocklist(
    state: &'static AppState,
    operator: &Operator,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let entries = state.blocklist.list(&state.database, operator).await?;
    render_form_page(state, form, error, move || view! { <BlocklistPage entries /> }).await
}
