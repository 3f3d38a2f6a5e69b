//! A shopper's waitlist position, and the page that verifies a draw.

use std::sync::Arc;

use doorbuster_domain::{live::Mode, sale::Sale, time::Timestamp};
use leptos::prelude::*;

use super::{
    error::PageError,
    layout::ColumnLayout,
    route::{load_page, parse_path_parameter},
};
use crate::{
    components::{ConfirmButton, Facts},
    islands::DrawCheck,
    layout::Bundle,
    presentation::SaleExt,
    server_functions::WaitlistPosition,
    t,
};

#[component]
pub fn WaitlistRoute() -> impl IntoView {
    load_page(|backend| async move {
        let sale_id = parse_path_parameter("id")?;
        let status = backend.get_shopper_status(sale_id).await?;
        let sale = backend.get_sale(sale_id).await?;
        match status.waitlist_position {
            Some(position) => Ok(view! { <WaitlistPage sale position now=backend.now() /> }),
            None => Err(PageError::Redirect(status.order.map_or(sale.path(), |order| format!("/orders/{}", order.id)))),
        }
    })
}

#[component]
fn WaitlistPage(sale: Arc<Sale>, position: WaitlistPosition, now: Timestamp) -> impl IntoView {
    let mut live_sale = sale.to_live();
    // `sale` is cached, so the counters in `position` are newer.
    live_sale.variants.iter_mut().for_each(|variant| variant.waitlist = position.counts);
    let (title, explanation) = position.describe(&live_sale, sale.state(now));
    let variant = sale.variants.iter().find(|variant| variant.id == position.variant_id);
    let variant_label = variant.map(|variant| sale.variant_label(variant)).unwrap_or_default();
    let rows = vec![
        (t!("Sale"), sale.listing.name.clone()),
        (t!("You asked for"), format!("{} × {variant_label}", position.quantity)),
        (t!("Ticket"), position.ticket),
    ];
    view! {
        <ColumnLayout title>
            <p class="muted">{explanation}</p>
            <div class="sheet"><Facts rows /></div>
            <div class="actions">
                <a class="button primary" href=sale.path()>{t!("Back to the sale")}</a>
                {(sale.terms.mode == Mode::Draw).then(|| view! {
                    <a class="button" href=format!("{}/draw", sale.path())>{t!("Check this draw")}</a>
                })}
                <ConfirmButton
                    label=t!("Leave the line")
                    consequence=t!("You lose your place. If you join again, you get a new ticket.")
                    action=format!("{}/leave", sale.path())
                    confirmation=t!("Yes, leave")
                />
            </div>
        </ColumnLayout>
    }
}

#[component]
pub fn DrawRoute() -> impl IntoView {
    load_page(|backend| async move {
        let sale = backend.get_sale(parse_path_parameter("id")?).await?;
        if sale.terms.mode == Mode::Draw { Ok(view! { <DrawPage sale /> }) } else { Err(PageError::not_found()) }
    })
}

#[component]
fn DrawPage(sale: Arc<Sale>) -> impl IntoView {
    view! {
        <ColumnLayout title=t!("The draw for {sale}", sale = sale.listing.name) bundle=Some(Bundle::Full)>
            <p class="muted">
                {t!("Before anyone entered, the shop published a commitment to a secret. At the opening it publishes the secret and every ticket. Your browser works the order out again from those.")}
            </p>
            <DrawCheck sale_id=sale.id commitment=sale.commitment.clone() />
            <p class="hint">
                {t!("This proves that the order follows from the secret and the tickets. It cannot prove that the shop entered no tickets of its own.")}
            </p>
            <p class="hint">
                {t!("To check it with your own tools: digest is the SHA-256 of the sorted tickets, joined by newlines. Each ticket's key is the SHA-256 of secret:digest:ticket, and the lowest key goes first.")}
            </p>
            <div class="actions">
                <a class="button" href=sale.path()>{t!("Back to the sale")}</a>
                <a class="button" href=format!("/api/v1/sales/{}/draw", sale.id)>{t!("Download the draw")}</a>
            </div>
        </ColumnLayout>
    }
}
