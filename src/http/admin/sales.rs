//! The list of sales, and a sale's control room, preview and report.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::{
        dashboard::SaleStatistics, models::SalesOverview, report::ReportPage, sale::ControlRoomPage, sales::SalesPage,
    },
    form::FormState,
    pages::goods::GoodsPage,
    presentation::SaleExt,
};
use doorbuster_domain::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
    sale::Sale,
};
use leptos::view;
use serde::Deserialize;

use super::forms::{Flag, Lenient, SubmittedForm, Trimmed, redirect_to};
use crate::{
    app_state::AppState,
    http::{
        auth::{Manager, Staff},
        extract::{Path, Query},
        pages::{render_form_page, render_fragment, render_page},
        pagination::truncate_to_page,
        state::StateRef,
    },
    identity::Operator,
    infra::{
        error::{Error, Result},
        input_parsing::parse_integer,
    },
    operations::{
        failed_jobs::needs_attention,
        report::{build_report, load_dashboard},
    },
};

const SALES_PER_PAGE: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SalesQuery {
    before: Lenient<SaleId>,
}

pub async fn list_sales(
    State(state): StateRef,
    Staff(operator): Staff,
    Query(query): Query<SalesQuery>,
) -> Result<Response> {
    let mut sales = state.catalog.list_sales(&operator, query.before.0, SALES_PER_PAGE + 1).await?;
    let next_cursor = truncate_to_page(&mut sales, SALES_PER_PAGE).map(|last| last.id);
    let next_sale = match state.catalog.find_next_sale().await? {
        Some(sale) => {
            let checks = state.readiness.run_checks(Some(&sale)).await?;
            Some((sale, checks))
        }
        None => None,
    };
    let needs_attention = needs_attention(&state.database).await?;
    let overview = SalesOverview { next_sale, needs_attention, sales, next_cursor };
    Ok(render_page(state, move || view! { <SalesPage overview now=state.now() /> }).await)
}

pub async fn show_control_room(
    State(state): StateRef,
    Staff(operator): Staff,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    render_control_room(state, &operator, id, FormState::default(), None).await
}

pub async fn show_statistics(
    State(state): StateRef,
    Staff(operator): Staff,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(&operator, id).await?;
    let dashboard = load_dashboard(&state.database, &operator, id).await?;
    Ok(render_fragment(state, move || view! { <SaleStatistics sale dashboard /> }))
}

pub async fn show_preview(State(state): StateRef, Staff(operator): Staff, Path(id): Path<SaleId>) -> Result<Response> {
    let sale = Arc::new(state.catalog.get_sale(&operator, id).await?);
    Ok(render_page(state, move || view! { <GoodsPage sale now=state.now() /> }).await)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReportQuery {
    audit: Flag,
}

pub async fn show_report(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    Query(query): Query<ReportQuery>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(&operator, id).await?;
    let report = build_report(&state.database, &operator, &sale, query.audit.0).await?;
    Ok(render_page(state, move || view! { <ReportPage sale report /> }).await)
}

pub async fn publish_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let result = state.catalog.set_published(&operator, id, true).await;
    respond_to_action(state, &operator, id, FormState::default(), result).await
}

/// The control room has no field for this action's validation error, so an error page shows it.
pub async fn unpublish_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let sale = state.catalog.set_published(&operator, id, false).await?;
    Ok(redirect_to(&sale.admin_path()))
}

pub async fn pause_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let result = state.catalog.set_paused(&operator, id, true).await;
    respond_to_action(state, &operator, id, FormState::default(), result).await
}

pub async fn resume_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let result = state.catalog.set_paused(&operator, id, false).await;
    respond_to_action(state, &operator, id, FormState::default(), result).await
}

pub async fn end_sale(State(state): StateRef, Manager(operator): Manager, Path(id): Path<SaleId>) -> Result<Response> {
    let result = state.catalog.end_sale(&operator, id).await;
    respond_to_action(state, &operator, id, FormState::default(), result).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PostponeForm {
    minutes: Trimmed,
}

pub async fn postpone_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    SubmittedForm(body, form): SubmittedForm<PostponeForm>,
) -> Result<Response> {
    // Text that is not a number becomes 0, for which the error message states the allowed range.
    let minutes = parse_integer(&body.minutes).unwrap_or_default();
    let result = state.catalog.postpone_sale(&operator, id, minutes).await;
    respond_to_action(state, &operator, id, form, result).await
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StockAction {
    Withdraw,
    #[default]
    #[serde(other)]
    Add,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StockForm {
    #[serde(rename = "do")]
    action: StockAction,
    #[serde(rename = "variant")]
    variant_id: Lenient<VariantId>,
    #[serde(rename = "units")]
    quantity: Trimmed,
}

pub async fn adjust_stock(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    SubmittedForm(body, form): SubmittedForm<StockForm>,
) -> Result<Response> {
    let result = apply_stock_form(state, &operator, id, body).await;
    respond_to_action(state, &operator, id, form, result).await
}

async fn apply_stock_form(state: &AppState, operator: &Operator, id: SaleId, body: StockForm) -> Result<Sale> {
    let quantity = parse_integer(&body.quantity).map_err(|message| Error::invalid("units", message))?;
    let variant_id = body.variant_id.0.ok_or(Error::NotFound)?;
    let delta = match body.action {
        StockAction::Add => Quantity(quantity),
        StockAction::Withdraw => Quantity(-quantity),
    };
    state.catalog.adjust_stock(operator, id, variant_id, delta).await.map_err(|error| match error {
        Error::Invalid(_) | Error::Conflict { .. } => Error::invalid("units", error.to_user_message()),
        error => error,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NoticeForm {
    notice: Trimmed,
}

pub async fn set_notice(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    SubmittedForm(body, form): SubmittedForm<NoticeForm>,
) -> Result<Response> {
    let result = state.catalog.set_notice(&operator, id, &body.notice).await;
    respond_to_action(state, &operator, id, form, result).await
}

pub async fn duplicate_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let copy = state.catalog.duplicate_sale(&operator, id).await?;
    Ok(redirect_to(&format!("{}/edit", copy.admin_path())))
}

pub async fn delete_draft(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    state.catalog.delete_draft(&operator, id).await?;
    Ok(redirect_to("/admin"))
}

/// Redirects to the control room, or renders it with `form` and the error in `result`.
async fn respond_to_action(
    state: &'static AppState,
    operator: &Operator,
    id: SaleId,
    form: FormState,
    result: Result<Sale>,
) -> Result<Response> {
    match result {
        Ok(sale) => Ok(redirect_to(&sale.admin_path())),
        Err(error) => render_control_room(state, operator, id, form, Some(error)).await,
    }
}

async fn render_control_room(
    state: &'static AppState,
    operator: &Operator,
    id: SaleId,
    mut form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(operator, id).await?;
    let checks = state.readiness.run_checks(Some(&sale)).await?;
    let dashboard = load_dashboard(&state.database, operator, id).await?;
    if !form.contains("notice") {
        form.set("notice", &sale.notice);
    }
    let page = move || view! { <ControlRoomPage sale checks dashboard now=state.now() /> };
    render_form_page(state, form, error, page).await
}
