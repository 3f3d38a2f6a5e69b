//! Imports and exports.

use axum::{
    body::{Body, Bytes},
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use clap::ValueEnum;
use doorbuster_app::{
    admin::{
        import::{SalesImportPage, TrackingImportPage},
        layout::NoticePage,
    },
    form::FormState,
};
use doorbuster_domain::ids::SaleId;
use leptos::view;
use serde::Deserialize;

use super::{
    forms::{Lenient, Trimmed, parse_body, redirect_to},
    sale_form_values::load_regional_defaults,
};
use crate::{
    http::{
        auth::{Manager, Staff},
        extract::{Path, Query, Upload},
        pages::{render_form_page, render_page},
        state::StateRef,
    },
    infra::error::{Error, Result},
    spreadsheets::{
        export::{export_orders, export_sales},
        import::{self, DateOrder, Defaults, tracking::import_tracking_numbers},
        sheet::{read::MAX_FILE_BYTES, write::FileFormat},
    },
};

pub async fn show_sales_import(State(state): StateRef, Manager(operator): Manager) -> Result<Response> {
    let (currency, time_zone) = load_regional_defaults(state, &operator).await?;
    let form = FormState::from_iter([("currency", currency.code()), ("time_zone", time_zone.name())]);
    render_form_page(state, form, None, || view! { <SalesImportPage preview=None /> }).await
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ImportAction {
    Import,
    #[default]
    #[serde(other)]
    Preview,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ImportForm {
    #[serde(rename = "do")]
    action: ImportAction,
    currency: Trimmed,
    time_zone: Trimmed,
    price: Trimmed,
    stock: Trimmed,
    start_time: Trimmed,
    end_time: Trimmed,
    date_order: Trimmed,
}

impl ImportForm {
    fn into_defaults(self) -> Defaults {
        Defaults {
            currency: self.currency.into_non_empty(),
            time_zone: self.time_zone.into_non_empty(),
            price: self.price.into_non_empty(),
            stock: self.stock.into_non_empty(),
            start_time: self.start_time.into_non_empty(),
            end_time: self.end_time.into_non_empty(),
            date_order: DateOrder::from_str(&self.date_order, true).ok(),
        }
    }
}

/// The form carries the file from the preview to the import, so that any process can handle either request.
pub async fn import_sales(
    State(state): StateRef,
    Manager(operator): Manager,
    Upload(mut form, mut files): Upload,
) -> Result<Response> {
    let previewed_file =
        (form.remove("file_name"), Bytes::from(STANDARD.decode(form.remove("kept_file")).unwrap_or_default()));
    let body: ImportForm = parse_body(&form)?;
    // A newly uploaded file is always previewed first.
    let is_dry_run = body.action == ImportAction::Preview || !files.is_empty();
    let (file_name, file) = files.pop().unwrap_or(previewed_file);
    if file.len() <= MAX_FILE_BYTES {
        form.set("file_name", file_name);
        form.set("kept_file", STANDARD.encode(&file));
    }
    let result = if file.is_empty() {
        Err(Error::invalid("file", "Choose a file that has something in it."))
    } else {
        import::import_sales(&state.database, &operator, file, body.into_defaults(), is_dry_run).await
    };
    let (preview, error) = match result {
        Ok(preview) if is_dry_run => (Some(preview), None),
        Ok(_) => return Ok(redirect_to("/admin")),
        Err(error) => (None, Some(error)),
    };
    render_form_page(state, form, error, move || view! { <SalesImportPage preview /> }).await
}

pub async fn show_tracking_import(State(state): StateRef, _: Staff) -> Response {
    render_page(state, || view! { <TrackingImportPage /> }).await
}

pub async fn import_tracking(
    State(state): StateRef,
    Staff(operator): Staff,
    Upload(form, mut files): Upload,
) -> Result<Response> {
    let (_, file) = files.pop().unwrap_or_default();
    match import_tracking_numbers(&state.orders, &operator, file).await {
        Ok(order_count) => {
            let message = format!("Orders changed: {order_count}.");
            let page = || view! { <NoticePage title="Tracking numbers imported" message back_path="/admin/orders" /> };
            Ok(render_page(state, page).await)
        }
        Err(error) => render_form_page(state, form, error, || view! { <TrackingImportPage /> }).await,
    }
}

#[derive(Deserialize)]
pub struct ExportQuery {
    #[serde(rename = "sale")]
    sale_id: Option<Lenient<SaleId>>,
}

pub async fn export_file(
    State(state): StateRef,
    Staff(operator): Staff,
    Path(file_name): Path<String>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    let (stem, format, content_type) = match file_name.split_once('.') {
        Some((stem, "csv")) => (stem, FileFormat::Csv, "text/csv; charset=utf-8"),
        Some((stem, "xlsx")) => {
            (stem, FileFormat::Xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
        }
        _ => return Err(Error::NotFound),
    };
    let sale_id = query.sale_id.map(|Lenient(id)| id.ok_or(Error::NotFound)).transpose()?;
    let stream = match stem {
        "orders" => export_orders(&state.orders, &state.database, operator, sale_id, format).await?,
        "sales" => export_sales(&state.database, operator, format).await?,
        _ => return Err(Error::NotFound),
    };
    let disposition = format!("attachment; filename=\"{file_name}\"");
    let headers = [(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition), (CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(stream)).into_response())
}
