//! The form that creates or edits a sale.

use doorbuster_domain::{ids::ImageId, sale::Sale, sale_input::format_variant_field};
use leptos::{either::Either, prelude::*};

use super::{
    layout::AdminPage,
    options::{IMAGE_MEDIA_TYPES, list_currency_options, list_time_zone_options},
};
use crate::{
    components::{
        Checkbox, ErrorMessage, ErrorSummary, FileField, HiddenField, InputKind, SelectField, TextArea, TextField,
        build_options,
    },
    form::{FormState, use_form},
    presentation::{ImageIdExt, SaleExt},
};

const MODE_OPTIONS: [(&str, &str); 2] =
    [("rush", "Rush: first come, first served"), ("draw", "Draw: enter ahead, shuffled at the start")];
const DELIVERY_OPTIONS: [(&str, &str); 3] =
    [("none", "No delivery needed"), ("ship", "Shipped"), ("pickup", "Picked up")];

pub fn count_variant_rows(form: &FormState) -> usize {
    (0..).take_while(|&index| form.contains(&format_variant_field(index, "name"))).count()
}

/// Images are stored when they are uploaded, so that an error in another field does not lose them.
pub fn list_stored_images(form: &FormState) -> Vec<ImageId> {
    ImageId::parse_list(form.get("pictures"))
}

#[component]
pub fn SaleFormPage(
    /// `None` for a new sale.
    sale: Option<Sale>,
) -> impl IntoView {
    let (title, action) = match &sale {
        Some(sale) => ("Edit sale", format!("{}/edit", sale.admin_path())),
        None => ("New sale", "/admin/sales/new".to_owned()),
    };
    let is_published = sale.is_some_and(|sale| sale.terms.published);
    let (save_class, save_label) =
        if is_published { ("button primary", "Save changes") } else { ("button", "Save draft") };
    let add_rows_action = format!("{action}#variant-rows");
    view! {
        <AdminPage title>
            <form class="sale-form" method="post" action=action enctype="multipart/form-data">
                <h1>{title}</h1>
                // Enter activates a form's first button, which would otherwise be the one that adds variants.
                <button hidden name="do" value="save"></button>
                <ErrorSummary />
                <HiddenField name="revision" />
                <ListingSection />
                <VariantsSection is_published add_rows_action />
                <ScheduleSection />
                <CheckoutSection />
                <div class="actions form-bar">
                    {(!is_published).then(|| view! {
                        <button class="button primary" name="do" value="publish">"Publish"</button>
                        <button class="button" name="do" value="preview">"Preview"</button>
                    })}
                    <button class=save_class name="do" value="save">{save_label}</button>
                </div>
            </form>
        </AdminPage>
    }
}

#[component]
fn ListingSection() -> impl IntoView {
    let images = list_stored_images(&use_form()).into_iter().zip(1..).map(|(image, number)| {
        view! {
            <label class="kept-image">
                <img class="thumbnail" src=image.small_path() alt="" />
                <span><input type="checkbox" name=format!("remove_picture[{image}]") />{format!(" Remove picture {number}")}</span>
            </label>
        }
    });
    view! {
        <fieldset class="sheet">
            <legend>"The goods"</legend>
            <TextField name="name" label="Name" required=true />
            <TextArea name="description" label="Description" hint="Markdown works: **bold**, lists and links." rows=6 />
            <HiddenField name="pictures" />
            <div class="actions">{images.collect_view()}</div>
            <FileField
                name="upload"
                label="Pictures"
                hint="JPEG, PNG, WebP or GIF. The first is the cover, and square ones fit best."
                accept=IMAGE_MEDIA_TYPES
                multiple=true
            />
        </fieldset>
    }
    .into_any()
}

#[component]
fn VariantsSection(is_published: bool, add_rows_action: String) -> impl IntoView {
    let rows = (0..count_variant_rows(&use_form())).map(|index| view! { <VariantRow index is_published /> });
    view! {
        <fieldset class="sheet" id="variant-rows">
            <legend>"Price and stock"</legend>
            <SelectField name="currency" label="Currency" options=list_currency_options() />
            <ErrorMessage name="variants" />
            {rows.collect_view()}
            <p class="hint">"A single variant needs no name. Empty rows are ignored, so clear a row to remove it."</p>
            <p>
                <button class="button small" name="do" value="more" formnovalidate formaction=add_rows_action>
                    "Add more variants"
                </button>
            </p>
        </fieldset>
    }
    .into_any()
}

#[component]
fn VariantRow(index: usize, is_published: bool) -> impl IntoView {
    let format_name = |part| format_variant_field(index, part);
    let stock = if is_published && !use_form().get(&format_name("id")).is_empty() {
        Either::Left(view! { <p class="hint">"Add or withdraw stock on the sale's page."</p> })
    } else {
        Either::Right(view! { <TextField name=format_name("stock") label="Stock" kind=InputKind::Integer /> })
    };
    view! {
        <div class="variant-row" role="group" aria-label=format!("Variant {}", index + 1)>
            <HiddenField name=format_name("id") />
            <TextField name=format_name("name") label="Size or colour" />
            <TextField name=format_name("price") label="Price" kind=InputKind::Decimal />
            <TextField name=format_name("usual_price") label="Usual price" kind=InputKind::Decimal />
            {stock}
        </div>
    }
    .into_any()
}

#[component]
fn ScheduleSection() -> impl IntoView {
    view! {
        <fieldset class="sheet">
            <legend>"When and how many"</legend>
            <div class="field-row">
                <TextField name="start_time" label="Start" kind=InputKind::DateTime required=true />
                <TextField name="end_time" label="End" kind=InputKind::DateTime required=true />
                <SelectField name="time_zone" label="Time zone" options=list_time_zone_options() />
            </div>
            <div class="field-row">
                <TextField
                    name="limit_per_shopper"
                    label="Limit per shopper"
                    kind=InputKind::Integer
                    hint="Across all variants and orders."
                    required=true
                />
                <TextField
                    name="hold_seconds"
                    label="Hold time"
                    hint="How long a buyer has to pay, such as “10 minutes” or “90 seconds”."
                    required=true
                />
            </div>
            <div class="field-row">
                <SelectField
                    name="mode"
                    label="Opening"
                    hint="Units that come back go to the line until the end."
                    options=build_options(&MODE_OPTIONS)
                />
                <TextField
                    name="claim_seconds"
                    label="Time to claim"
                    hint="How long someone at the front of the line has to show up: “5 minutes” for a live drop, “1 day” for a raffle. Empty means the hold time."
                    suggestions=&["5 minutes", "1 day"]
                />
            </div>
            <Checkbox name="invite_only" label="Invited shoppers only" hint="List them on the sale's Crowd tab." />
        </fieldset>
    }
    .into_any()
}

#[component]
fn CheckoutSection() -> impl IntoView {
    let form = use_form();
    let shows_own_payments = form.has_error("own_payments") || form.contains("own_payments");
    view! {
        <fieldset class="sheet checkout-rules">
            <legend>"Delivery and payment"</legend>
            <div class="field-row">
                <SelectField name="delivery" label="Delivery" options=build_options(&DELIVERY_OPTIONS) />
                <TextField
                    name="tax_rate"
                    label="Tax, in percent"
                    kind=InputKind::Decimal
                    hint="Included in the price, and shown on the receipt."
                />
            </div>
            <div class="field-row if-shipped">
                <TextField name="countries" label="Countries served" hint="Such as “DE, AT, France”. Empty means all." />
                <TextField name="shipping" label="Shipping charge" kind=InputKind::Decimal hint="For each order." />
            </div>
            <div class="if-picked-up"><TextArea name="pickup_note" label="Where and when to pick up" rows=2 /></div>
            <Checkbox
                name="pay_later"
                label="Allow bank transfer or payment at pickup"
                hint="Unpaid orders then sit on stock until their longer deadline."
            />
            <div class="field-row if-paid-later">
                <TextArea name="pay_later.instructions" label="Payment instructions" hint="Your bank details, or where to pay." rows=3 />
                <TextField name="pay_later.seconds" label="Time to pay that way" suggestions=&["3 days", "7 days"] />
            </div>
            <Checkbox name="test_mode" label="Test mode" hint="Shoppers pay with a test button, and no money moves." />
            {shows_own_payments.then(|| view! { <Checkbox name="own_payments" label="I will collect the money myself" /> })}
        </fieldset>
    }
    .into_any()
}
