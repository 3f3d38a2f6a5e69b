//! The choices that several forms offer.

use doorbuster_domain::{currency::Currency, time_zone::TimeZone};

use crate::{components::SelectOption, form::use_form};

pub const IMAGE_MEDIA_TYPES: &str = "image/jpeg,image/png,image/webp,image/gif";

/// Returns the active currencies, and the value of the form's `currency` field if it is another one.
pub fn list_currency_options() -> Vec<SelectOption> {
    let selected = Currency::from_code(use_form().get("currency"));
    let mut currencies: Vec<Currency> = Currency::list_active().chain(selected).collect();
    currencies.sort_by_key(|currency| currency.code());
    currencies.dedup();
    currencies
        .iter()
        .map(|currency| (currency.code().to_owned(), format!("{} · {}", currency.code(), currency.name())))
        .collect()
}

/// Returns the common time zones, and the value of the form's `time_zone` field if it is another one.
pub fn list_time_zone_options() -> Vec<SelectOption> {
    let mut names = TimeZone::list_names();
    let selected = TimeZone::from_name(use_form().get("time_zone")).map(|time_zone| time_zone.name().to_owned());
    names.extend(selected.filter(|name| !names.contains(name)));
    names.into_iter().map(|name| (name.clone(), name.replace('_', " "))).collect()
}
