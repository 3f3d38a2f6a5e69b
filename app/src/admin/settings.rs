//! The shop's name, branding, policies and defaults.

use leptos::prelude::*;

use super::{
    layout::SettingsTabPage,
    options::{IMAGE_MEDIA_TYPES, list_currency_options, list_time_zone_options},
};
use crate::{
    components::{Checkbox, ErrorSummary, FileField, InputKind, SelectField, SelectOption, TextArea, TextField},
    i18n::Language,
    site::use_site,
};

#[component]
pub fn SettingsPage(is_saved: bool) -> impl IntoView {
    view! {
        <SettingsTabPage tab="Shop">
            <form class="sale-form flush" method="post" action="/admin/settings" enctype="multipart/form-data">
                {is_saved.then(|| view! { <p class="callout good">"Saved."</p> })}
                <ErrorSummary />
                <ProfileSection />
                <PolicySection />
                <div class="actions form-bar"><button class="button primary">"Save settings"</button></div>
            </form>
        </SettingsTabPage>
    }
}

#[component]
fn ProfileSection() -> impl IntoView {
    let languages = Language::list_all().map(|language| (language.tag().to_owned(), language.native_name())).collect();
    view! {
        <div class="sheet">
            <TextField name="name" label="Shop name" required=true />
            <div class="field-row">
                <FileField name="upload" label="Logo" accept=IMAGE_MEDIA_TYPES />
                <TextField name="accent" label="Accent colour" kind=InputKind::Color />
            </div>
            {use_site().profile.logo.map(|_| view! { <Checkbox name="remove_logo" label="Remove the logo" /> })}
            <div class="field-row">
                <SelectField name="language" label="Shoppers' language" options=prepend_default("Follow each browser", languages) />
                <SelectField name="currency" label="Default currency" options=prepend_default("As the latest sale", list_currency_options()) />
                <SelectField name="time_zone" label="Default time zone" options=prepend_default("As the latest sale", list_time_zone_options()) />
            </div>
        </div>
    }
    .into_any()
}

/// Adds a first option whose value is empty.
fn prepend_default(label: &str, mut options: Vec<SelectOption>) -> Vec<SelectOption> {
    options.insert(0, (String::new(), label.to_owned()));
    options
}

#[component]
fn PolicySection() -> impl IntoView {
    view! {
        <div class="sheet">
            <TextArea
                name="seller"
                label="Seller's details"
                hint="Legal name, address and tax number. Every mail and receipt ends with them."
                rows=3
            />
            <TextArea name="terms" label="Terms of sale" hint="Markdown. Linked from every page and from the checkout." rows=8 />
            <TextArea name="refund_policy" label="Refund policy" hint="Markdown." rows=8 />
        </div>
    }
    .into_any()
}
