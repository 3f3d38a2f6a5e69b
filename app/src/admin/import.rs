//! Importing sales or tracking numbers from a file.

use doorbuster_domain::sale::Sale;
use leptos::prelude::*;

use super::{
    layout::{AdminPage, PageHeader},
    models::ImportPreview,
    options::{list_currency_options, list_time_zone_options},
};
use crate::{
    components::{ErrorSummary, FileField, HiddenField, InputKind, SelectField, Table, TextField, build_options},
    form::use_form,
    presentation::{SaleExt, TimeZoneExt, format_count},
};

const FILE_EXTENSIONS: &str = ".csv,.tsv,.txt,.xlsx";
const MAX_PREVIEW_ROWS: usize = 200;
const DATE_ORDER_OPTIONS: [(&str, &str); 3] =
    [("", "Tell me if it is unclear"), ("day-first", "Day first"), ("month-first", "Month first")];

#[component]
pub fn SalesImportPage(preview: Option<ImportPreview>) -> impl IntoView {
    let file_hint = match use_form().get("file_name") {
        "" => "CSV or xlsx: this shop's own export, a goods table, Shopify or WooCommerce.".to_owned(),
        name => format!("Using “{name}”. Choose another to replace it."),
    };
    let button_class = if preview.is_some() { "button" } else { "button primary" };
    view! {
        <UploadPage title="Import sales" action="/admin/import">
            {preview.map(|preview| view! { <PreviewSection preview /> })}
            <div class="sheet">
                <HiddenField name="kept_file" />
                <HiddenField name="file_name" />
                <FileField name="file" label="File" hint=file_hint accept=FILE_EXTENSIONS />
                <DefaultFields />
                <div class="actions"><button class=button_class name="do" value="preview">"Preview"</button></div>
            </div>
        </UploadPage>
    }
}

#[component]
fn DefaultFields() -> impl IntoView {
    view! {
        <p class="muted">"These fill in what the file lacks."</p>
        <div class="field-row">
            <SelectField name="currency" label="Currency" options=list_currency_options() />
            <SelectField name="time_zone" label="Time zone" options=list_time_zone_options() />
        </div>
        <div class="field-row">
            <TextField name="start_time" label="Start" kind=InputKind::DateTime />
            <TextField name="end_time" label="End" kind=InputKind::DateTime />
        </div>
        <div class="field-row">
            <TextField name="price" label="Price" kind=InputKind::Decimal />
            <TextField name="stock" label="Stock" kind=InputKind::Integer />
        </div>
        <SelectField name="date_order" label="Dates such as 03/04/2027" options=build_options(&DATE_ORDER_OPTIONS) />
    }
    .into_any()
}

#[component]
fn PreviewSection(preview: ImportPreview) -> impl IntoView {
    let ImportPreview { mut sales, mut notes } = preview;
    let sale_count = sales.len();
    sales.truncate(MAX_PREVIEW_ROWS);
    notes.truncate(MAX_PREVIEW_ROWS);
    view! {
        <h2>{format!("New drafts: {}", format_count(sale_count as i64))}</h2>
        <Table
            label="Preview"
            headings=&["Sale", "Variants", "Stock", "Price", "Opens"]
            rows=sales
            empty_text="This file has nothing new."
            let:sale
        >
            <p class="wraps">{sale.listing.name.clone()}</p>
            {format_count(sale.variants.len() as i64)}
            {format_count(sale.stock().total().0)}
            {format_price_range(&sale)}
            {sale.listing.time_zone.format_localized(sale.terms.window.start_time)}
        </Table>
        {(sale_count > MAX_PREVIEW_ROWS).then(|| view! { <p class="muted">{format!("The first {MAX_PREVIEW_ROWS} are shown.")}</p> })}
        {(!notes.is_empty()).then(|| view! { <p class="callout typed">{notes.join("\n")}</p> })}
        {(sale_count > 0).then(|| view! {
            <div class="actions"><button class="button primary" name="do" value="import">"Import as drafts"</button></div>
        })}
    }
    .into_any()
}

fn format_price_range(sale: &Sale) -> String {
    let prices = sale.variants.iter().map(|variant| variant.price);
    let (min, max) = (prices.clone().min().unwrap_or_default(), prices.max().unwrap_or_default());
    if min == max {
        sale.format_price(min)
    } else {
        format!("{} to {}", sale.format_price(min), sale.format_price(max))
    }
}

#[component]
pub fn TrackingImportPage() -> impl IntoView {
    view! {
        <UploadPage title="Import tracking numbers" action="/admin/tracking">
            <div class="sheet">
                <FileField
                    name="file"
                    label="File"
                    hint="CSV or xlsx with the columns “order” and “tracking”, such as an export of orders that you have filled in. Each paid order with a tracking number is marked shipped, and its shopper is mailed."
                    accept=FILE_EXTENSIONS
                    required=true
                />
                <div class="actions"><button class="button primary">"Import"</button></div>
            </div>
        </UploadPage>
    }
}

#[component]
fn UploadPage(title: &'static str, action: &'static str, children: Children) -> impl IntoView {
    view! {
        <AdminPage title>
            <form class="sale-form" method="post" action=action enctype="multipart/form-data">
                <PageHeader title />
                <ErrorSummary />
                {children()}
            </form>
        </AdminPage>
    }
}
