//! The shopper's saved delivery address.

use doorbuster_domain::delivery::{Delivery, PostalAddress};
use leptos::prelude::*;

use super::{
    layout::ColumnLayout,
    route::{get_query_parameter, load_page},
};
use crate::{
    components::{AddressFields, HiddenField},
    form::{FormState, provide_form},
    t,
};

/// Returns the state of a form whose fields hold `address`.
pub fn build_address_form(address: &PostalAddress) -> FormState {
    PostalAddress::FIELDS.into_iter().zip(address.values()).collect()
}

#[component]
pub fn AddressRoute() -> impl IntoView {
    load_page(|backend| async move {
        let mut form = build_address_form(&backend.load_saved_address().await?);
        form.set("next", get_query_parameter("next"));
        provide_form(form);
        Ok(view! { <AddressPage /> })
    })
}

#[component]
pub fn AddressPage() -> impl IntoView {
    view! {
        <ColumnLayout title=t!("Delivery address")>
            <p class="muted">{t!("Save it now, and the checkout is one click.")}</p>
            <form class="sheet" method="post" action="/address">
                <HiddenField name="next" />
                <AddressFields delivery=Delivery::Ship />
                <button class="button primary large">{t!("Save address")}</button>
            </form>
        </ColumnLayout>
    }
}
