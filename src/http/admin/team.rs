//! The team and its activity log.

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::team::{ActivityPage, TeamPage},
    form::FormState,
};
use doorbuster_domain::role::Role;
use leptos::view;
use serde::Deserialize;

use super::forms::{Lenient, SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::Owner,
        extract::{Form, Path, Query},
        pages::{render_form_page, render_page},
        state::StateRef,
    },
    identity::{ACTIVITY_PAGE_SIZE, Operator},
    infra::error::{Error, Result},
};

const PAGE_PATH: &str = "/admin/team";

pub async fn show_team(State(state): StateRef, Owner(operator): Owner) -> Result<Response> {
    render_team(state, &operator, None, FormState::default(), None).await
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum InvitationAction {
    Withdraw,
    #[default]
    #[serde(other)]
    Invite,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InvitationForm {
    #[serde(rename = "do")]
    action: InvitationAction,
    email: Trimmed,
    role: Lenient<Role>,
}

pub async fn update_invitation(
    State(state): StateRef,
    Owner(operator): Owner,
    SubmittedForm(body, form): SubmittedForm<InvitationForm>,
) -> Result<Response> {
    let result = match body.action {
        InvitationAction::Withdraw => state.staff.withdraw_invitation(&operator, &body.email).await.map(|()| None),
        InvitationAction::Invite => {
            state.staff.invite(&operator, &body.email, require_staff_role(body.role)?).await.map(Some)
        }
    };
    match result {
        Ok(invitation_url) => render_team(state, &operator, invitation_url, FormState::default(), None).await,
        Err(error) => render_team(state, &operator, None, form, Some(error)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RoleForm {
    role: Lenient<Role>,
}

pub async fn set_role(
    State(state): StateRef,
    Owner(operator): Owner,
    Path(id): Path<i64>,
    Form(body): Form<RoleForm>,
) -> Result<Response> {
    state.staff.set_role(&operator, id, Some(require_staff_role(body.role)?)).await?;
    Ok(redirect_to(PAGE_PATH))
}

pub async fn remove_member(State(state): StateRef, Owner(operator): Owner, Path(id): Path<i64>) -> Result<Response> {
    state.staff.set_role(&operator, id, None).await?;
    Ok(redirect_to(PAGE_PATH))
}

fn require_staff_role(Lenient(role): Lenient<Role>) -> Result<Role> {
    role.filter(|role| Role::FOR_STAFF.contains(role)).ok_or_else(|| Error::invalid("role", "Choose a role."))
}

async fn render_team(
    state: &'static AppState,
    operator: &Operator,
    invitation_url: Option<String>,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let members = state.staff.list_members(operator).await?;
    let invited_emails = state.staff.list_invitations(operator).await?;
    render_form_page(state, form, error, move || view! { <TeamPage members invited_emails invitation_url /> }).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ActivityQuery {
    before: Lenient<i64>,
}

pub async fn show_activity(
    State(state): StateRef,
    Owner(operator): Owner,
    Query(query): Query<ActivityQuery>,
) -> Result<Response> {
    let entries = state.staff.list_activity(&operator, query.before.0).await?;
    let has_next_page = entries.len() == ACTIVITY_PAGE_SIZE;
    Ok(render_page(state, move || view! { <ActivityPage entries has_next_page /> }).await)
}
