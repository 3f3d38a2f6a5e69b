//! The form that creates or edits a sale.

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::sale_form::{SaleFormPage, list_stored_images},
    form::FormState,
    presentation::SaleExt,
};
use doorbuster_domain::{error::FieldError, ids::SaleId, sale::Sale, sale_input::MAX_IMAGES};
use leptos::view;
use serde::Deserialize;

use super::{
    forms::{Flag, Lenient, parse_body, redirect_to},
    sale_form_parser::parse_sale_form,
    sale_form_values::{
        add_variant_rows, build_edit_form, build_new_form, load_regional_defaults, remove_empty_rows, set_images,
    },
};
use crate::{
    app_state::AppState,
    http::{
        auth::Manager,
        extract::{Path, Upload},
        pages::render_form_page,
        state::StateRef,
    },
    identity::Operator,
    infra::error::{Error, Result},
};

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EditorAction {
    Publish,
    Preview,
    #[serde(rename = "more")]
    AddRows,
    #[default]
    #[serde(other)]
    Save,
}

/// The fields that control the submission. `parse_sale_form` reads those that describe the sale.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EditorControls {
    #[serde(rename = "do")]
    action: EditorAction,
    /// The sale's revision when the form was opened.
    revision: Lenient<i64>,
    /// The merchant confirms that the sale needs no payment method.
    own_payments: Flag,
}

pub async fn show_new_form(State(state): StateRef, Manager(operator): Manager) -> Result<Response> {
    let (currency, time_zone) = load_regional_defaults(state, &operator).await?;
    render_editor(state, None, build_new_form(currency, &time_zone, state.now()), None).await
}

pub async fn show_edit_form(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
) -> Result<Response> {
    let sale = state.catalog.get_sale(&operator, id).await?;
    let form = build_edit_form(&sale);
    render_editor(state, Some(sale), form, None).await
}

pub async fn create_sale(State(state): StateRef, Manager(operator): Manager, upload: Upload) -> Result<Response> {
    handle_submission(state, &operator, None, upload).await
}

pub async fn update_sale(
    State(state): StateRef,
    Manager(operator): Manager,
    Path(id): Path<SaleId>,
    upload: Upload,
) -> Result<Response> {
    let sale = state.catalog.get_sale(&operator, id).await?;
    handle_submission(state, &operator, Some(sale), upload).await
}

async fn handle_submission(
    state: &'static AppState,
    operator: &Operator,
    current: Option<Sale>,
    upload: Upload,
) -> Result<Response> {
    let mut form = store_images(state, operator, upload).await?;
    let controls: EditorControls = parse_body(&form)?;
    if controls.action == EditorAction::AddRows {
        add_variant_rows(&mut form, 3);
        return render_editor(state, current, form, None).await;
    }
    remove_empty_rows(&mut form);
    match save_sale(state, operator, current.as_ref(), &controls, &form).await {
        Ok(sale) if controls.action == EditorAction::Preview => {
            Ok(redirect_to(&format!("{}/preview", sale.admin_path())))
        }
        Ok(sale) => Ok(redirect_to(&sale.admin_path())),
        Err(error) => {
            add_variant_rows(&mut form, 1);
            render_editor(state, current, form, Some(error)).await
        }
    }
}

async fn save_sale(
    state: &AppState,
    operator: &Operator,
    current: Option<&Sale>,
    controls: &EditorControls,
    form: &FormState,
) -> Result<Sale> {
    let revision = controls.revision.0;
    if let Some(sale) = current {
        check_revision(sale, revision)?;
    }
    let is_publishing = controls.action == EditorAction::Publish;
    let submitted = parse_sale_form(form, current, is_publishing, state.now())?;
    let lacks_payment_method = submitted.is_priced()
        && state.payments.list_methods(submitted.terms.test_mode, &submitted.listing.checkout).is_empty();
    if is_publishing && lacks_payment_method && !controls.own_payments.0 {
        let message = "Shoppers have no way to pay for this sale. Set up Stripe, allow bank transfer or use test mode; or tick this box.";
        return Err(Error::invalid("own_payments", message));
    }
    let Some(current) = current else { return state.catalog.create_sale(operator, submitted).await };
    state
        .catalog
        .revise_sale(operator, current.id, "Edited", move |sale, input, _| {
            *input = submitted.clone();
            input.terms.window.paused = sale.terms.window.paused;
            check_revision(sale, revision)
        })
        .await
}

fn check_revision(sale: &Sale, form_revision: Option<i64>) -> Result<()> {
    if form_revision == Some(sale.revision) {
        return Ok(());
    }
    let message = "This sale was changed after you opened the form. Open Edit again to see it as it is now.";
    Err(Error::invalid("revision", message))
}

/// Stores the uploaded files, and returns the form with its updated list of images.
async fn store_images(state: &AppState, operator: &Operator, Upload(mut form, files): Upload) -> Result<FormState> {
    let mut images = list_stored_images(&form);
    images.retain(|image| !form.contains(&format!("remove_picture[{image}]")));
    for (file_name, content) in files.into_iter().take(MAX_IMAGES + 1) {
        match state.images.add(operator, &file_name, content).await {
            Err(error @ Error::Invalid(_)) => form.errors.push(FieldError::new("upload", error.to_user_message())),
            result => images.push(result?),
        }
    }
    set_images(&mut form, &images);
    Ok(form)
}

async fn render_editor(
    state: &'static AppState,
    sale: Option<Sale>,
    form: FormState,
    error: Option<Error>,
) -> Result<Response> {
    render_form_page(state, form, error, move || view! { <SaleFormPage sale /> }).await
}
