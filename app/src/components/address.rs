//! The fields of a delivery address.

use doorbuster_domain::delivery::Delivery;
use leptos::prelude::*;

use super::fields::{InputKind, SelectField, TextField};
use crate::{form::use_form, presentation::list_country_options, t};

#[component]
pub fn AddressFields(
    delivery: Delivery,
    /// The codes of the countries that are shipped to. Empty means all.
    #[prop(optional)]
    countries: Vec<String>,
) -> impl IntoView {
    (delivery != Delivery::None).then(|| {
        view! {
            <TextField name="name" label=t!("Full name") autocomplete="name" required=true />
            {(delivery == Delivery::Ship).then(|| view! { <ShippingFields countries /> })}
            <TextField name="phone" label=t!("Phone (optional)") kind=InputKind::Phone autocomplete="tel" />
        }
        .into_any()
    })
}

#[component]
fn ShippingFields(countries: Vec<String>) -> impl IntoView {
    let is_preselected =
        matches!(countries.as_slice(), [only] if ["", only.as_str()].contains(&use_form().get("country")));
    let placeholder = (!is_preselected).then(|| (String::new(), t!("Choose a country")));
    let options = placeholder.into_iter().chain(list_country_options(&countries)).collect();
    view! {
        <TextField name="street" label=t!("Street and number") autocomplete="address-line1" required=true />
        <TextField name="street_more" label=t!("Flat, floor or company (optional)") autocomplete="address-line2" />
        <div class="field-row pairs">
            <TextField name="postcode" label=t!("Postcode") autocomplete="postal-code" />
            <TextField name="city" label=t!("Town or city") autocomplete="address-level2" required=true />
            <TextField name="region" label=t!("State or region (optional)") autocomplete="address-level1" />
            <SelectField name="country" label=t!("Country") options autocomplete="country" required=true />
        </div>
    }
    .into_any()
}
