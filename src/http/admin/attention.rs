//! Failed jobs, and payments that staff must review.

use axum::{
    extract::State,
    response::{Redirect, Response},
};
use doorbuster_app::admin::attention::AttentionPage;
use leptos::view;

use crate::{
    http::{auth::Manager, extract::Path, pages::render_page, state::StateRef},
    infra::error::Result,
    operations::failed_jobs::{discard_failed_job, list_failed_jobs, retry_failed_jobs},
};

const PAGE_PATH: &str = "/admin/attention";

pub async fn show_attention(State(state): StateRef, Manager(operator): Manager) -> Result<Response> {
    let failed_jobs = list_failed_jobs(&state.database, &operator).await?;
    let flags = state.payments.list_open_flags(&operator).await?;
    Ok(render_page(state, move || view! { <AttentionPage failed_jobs flags /> }).await)
}

pub async fn retry_jobs(State(state): StateRef, Manager(operator): Manager) -> Result<Redirect> {
    retry_failed_jobs(&state.database, &state.job_queue, &operator).await?;
    Ok(Redirect::to(PAGE_PATH))
}

pub async fn discard_job(State(state): StateRef, Manager(operator): Manager, Path(id): Path<i64>) -> Result<Redirect> {
    discard_failed_job(&state.database, &operator, id).await?;
    Ok(Redirect::to(PAGE_PATH))
}

pub async fn resolve_flag(State(state): StateRef, Manager(operator): Manager, Path(id): Path<i64>) -> Result<Redirect> {
    state.payments.resolve_flag(&operator, id).await?;
    Ok(Redirect::to(PAGE_PATH))
}
