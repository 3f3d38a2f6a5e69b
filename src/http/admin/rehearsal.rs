//! Starting and following a sale's load test.

use std::time::Duration;

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::rehearsal::{RehearsalPage, RehearsalProgress},
    form::FormState,
};
use doorbuster_domain::ids::SaleId;
use indicatif::ProgressBar;
use leptos::view;
use serde::Deserialize;

use super::forms::{Flag, SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::Manager,
        extract::{Path, Query},
        pages::{render_form_page, render_fragment},
        state::StateRef,
    },
    identity::Operator,
    infra::{
        error::{Error, Result},
        input_parsing::parse_integer,
    },
    operations::load_test::{LoadTestOptions, build_local_url},
};

/// The demo's load test ramps up slowly enough to be watched.
const DEMO_RAMP_UP: Duration = Duration::from_secs(12);
const DEMO_SHOPPER_COUNT: i64 = 20_000;

pub async fn show_rehearsal(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    render_rehearsal(state, &operator, id, FormState::from_iter([("shoppers", "10,000")]), None).await
}

pub async fn show_progress(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let status = state.load_tests.load_status(&operator, id).await?;
    Ok(render_fragment(state, move || view! { <RehearsalProgress status /> }))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RehearsalQuery {
    watch: Flag,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RehearsalForm {
    shoppers: Trimmed,
}

pub async fn start_rehearsal(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    Query(query): Query<RehearsalQuery>,
    SubmittedForm(body, form): SubmittedForm<RehearsalForm>,
) -> Result<Response> {
    let (shopper_count, ramp_up) = if query.watch.0 {
        (DEMO_SHOPPER_COUNT, DEMO_RAMP_UP)
    } else {
        (parse_integer(&body.shoppers).unwrap_or_default(), Duration::ZERO)
    };
    let url = build_local_url(state.address);
    let options = LoadTestOptions { sale_id: Some(id), shopper_count, url, ramp_up, while_selling: state.is_demo };
    match state.load_tests.start(&operator, options).await {
        Ok(load_test) => {
            let task = async move { state.load_tests.run(load_test, &ProgressBar::hidden()).await };
            state.runtimes.tasks.spawn_on(task, &state.runtimes.background);
            Ok(redirect_to(&format!("/admin/sales/{id}/rehearsal")))
        }
        Err(error) => render_rehearsal(state, &operator, id, form, Some(error)).await,
    }
}

async fn render_rehearsal(
    state: &'static AppState,
    operator: &Operator,
    id: SaleId,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(operator, id).await?;
    let status = state.load_tests.load_status(operator, id).await?;
    render_form_page(state, form, error, move || view! { <RehearsalPage sale status /> }).await
}
