//! The values of the sale form: its defaults, a stored sale as text, and its variant rows.

use doorbuster_app::{
    admin::sale_form::count_variant_rows,
    form::{FormState, format_choice_name},
    presentation::format_duration,
};
use doorbuster_domain::{
    currency::Currency,
    ids::ImageId,
    sale::{Checkout, Sale, Terms},
    sale_input::{MAX_VARIANTS, format_variant_field},
    time::{DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, Timestamp},
    time_zone::TimeZone,
};

use crate::{app_state::AppState, identity::Operator, infra::error::Result};

const VARIANT_FIELDS: [&str; 5] = ["id", "name", "price", "usual_price", "stock"];
const DEFAULT_PAY_LATER_SECONDS: i64 = 3 * DAY_SECONDS;

/// Returns the shop's default currency and time zone, or else those of the latest sale.
pub async fn load_regional_defaults(state: &AppState, operator: &Operator) -> Result<(Currency, TimeZone)> {
    let latest_sale = state.catalog.list_sales(operator, None, 1).await?.pop();
    let (currency, time_zone) = latest_sale.map(|sale| (sale.terms.currency, sale.listing.time_zone)).unzip();
    let profile = &state.site().profile;
    Ok((
        profile.currency().or(currency).unwrap_or(Currency::USD),
        profile.time_zone().or(time_zone).unwrap_or_default(),
    ))
}

pub fn build_new_form(currency: Currency, time_zone: &TimeZone, now: Timestamp) -> FormState {
    let hour_ms = HOUR_SECONDS * 1000;
    let start_time = Timestamp(now.0 / hour_ms * hour_ms).add_seconds(DAY_SECONDS);
    let mut form = FormState::default();
    form.set("currency", currency.code());
    form.set("pay_later.seconds", format_duration(DEFAULT_PAY_LATER_SECONDS));
    set_window(&mut form, time_zone, start_time, start_time.add_seconds(HOUR_SECONDS));
    form.set("limit_per_shopper", 1);
    form.set("hold_seconds", "10 minutes");
    add_variant_rows(&mut form, 3);
    form
}

pub fn build_edit_form(sale: &Sale) -> FormState {
    let Sale { listing, terms, .. } = sale;
    let mut form = FormState::default();
    form.set("revision", sale.revision);
    form.set("name", &listing.name);
    form.set("description", &listing.description);
    set_images(&mut form, &listing.images);
    form.set("currency", terms.currency.code());
    set_window(&mut form, &listing.time_zone, terms.window.start_time, terms.window.end_time);
    form.set("limit_per_shopper", terms.limit_per_shopper);
    form.set("hold_seconds", format_duration(terms.hold_seconds));
    form.set("mode", <&str>::from(terms.mode));
    form.set("claim_seconds", terms.claim_seconds.map(format_duration).unwrap_or_default());
    form.set_checked("invite_only", terms.invite_only);
    set_checkout(&mut form, terms, &listing.checkout);
    for (index, variant) in sale.variants.iter().enumerate() {
        let price = terms.currency.format_plain(variant.price);
        let usual_price = variant.usual_price.map(|price| terms.currency.format_plain(price)).unwrap_or_default();
        let stock = if terms.published { String::new() } else { variant.stock.total().to_string() };
        set_variant_row(&mut form, index, [variant.id.to_string(), variant.name.clone(), price, usual_price, stock]);
    }
    add_variant_rows(&mut form, 1);
    form
}

fn set_checkout(form: &mut FormState, terms: &Terms, checkout: &Checkout) {
    let pay_later = checkout.pay_later.as_ref();
    form.set("delivery", <&str>::from(terms.delivery));
    form.set("countries", checkout.countries.join(", "));
    form.set("shipping", terms.currency.format_plain(terms.shipping));
    form.set("pickup_note", &checkout.pickup_note);
    form.set("tax_rate", terms.tax_rate);
    form.set_checked("test_mode", terms.test_mode);
    form.set_checked("pay_later", pay_later.is_some());
    form.set("pay_later.instructions", pay_later.map_or("", |pay_later| &pay_later.instructions));
    let pay_later_seconds = pay_later.map_or(DEFAULT_PAY_LATER_SECONDS, |pay_later| pay_later.seconds);
    form.set("pay_later.seconds", format_duration(pay_later_seconds));
}

fn set_window(form: &mut FormState, time_zone: &TimeZone, start_time: Timestamp, end_time: Timestamp) {
    form.set("time_zone", time_zone.name());
    for (field, time) in [("start_time", start_time), ("end_time", end_time)] {
        let pattern = if time.0 % (MINUTE_SECONDS * 1000) == 0 { "%Y-%m-%dT%H:%M" } else { "%Y-%m-%dT%H:%M:%S%.f" };
        form.set(field, time_zone.format(time, pattern));
        // Disambiguates the local time if it falls in an hour that a clock change repeats.
        form.set(format_choice_name(field), time);
    }
}

pub fn set_images(form: &mut FormState, images: &[ImageId]) {
    form.set("pictures", ImageId::join_list(images));
}

fn set_variant_row(form: &mut FormState, index: usize, values: [String; 5]) {
    for (field, value) in VARIANT_FIELDS.into_iter().zip(values) {
        form.set(format_variant_field(index, field), value);
    }
}

/// Appends `added_count` empty rows, up to `MAX_VARIANTS` in total.
pub fn add_variant_rows(form: &mut FormState, added_count: usize) {
    let row_count = count_variant_rows(form);
    for index in row_count..MAX_VARIANTS.min(row_count + added_count) {
        set_variant_row(form, index, Default::default());
    }
}

/// Renumbers the remaining rows, so that a variant has the same index in the form and in the `SaleInput`.
pub fn remove_empty_rows(form: &mut FormState) {
    let mut rows: Vec<[String; 5]> = (0..count_variant_rows(form))
        .map(|index| VARIANT_FIELDS.map(|field| form.remove(&format_variant_field(index, field))))
        .collect();
    rows.retain(|[_id, values @ ..]| values.iter().any(|value| !value.trim().is_empty()));
    for (index, values) in rows.into_iter().enumerate() {
        set_variant_row(form, index, values);
    }
}
