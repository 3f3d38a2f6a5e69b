//! Recomputes a published draw in the browser.

use doorbuster_domain::{
    draw::{PublishedDraw, Verification},
    ids::SaleId,
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use super::browser::fetch_text;
use crate::{presentation::format_count, t};

/// Returns the CSS class and the text of the result.
async fn verify_draw(sale_id: SaleId, expected_commitment: String, ticket: String) -> (&'static str, String) {
    let json = fetch_text(&format!("/api/v1/sales/{sale_id}/draw")).await.unwrap_or_default();
    let Ok(draw) = serde_json::from_str::<PublishedDraw>(&json) else {
        return ("callout warn", t!("The draw could not be loaded. Try again."));
    };
    let (verification, tickets) = (draw.verify(&expected_commitment), draw.tickets.unwrap_or_default());
    let rank = tickets.iter().position(|listed| listed.eq_ignore_ascii_case(ticket.trim()));
    let count = format_count(tickets.len() as i64);
    match (verification, rank) {
        (Verification::NotDrawn, _) => {
            ("callout", t!("The draw has not been made yet. Keep the commitment, and come back after the opening."))
        }
        (Verification::WrongSecret, _) => {
            ("callout bad", t!("This draw is not true: the secret does not match the commitment."))
        }
        (Verification::WrongOrder, _) => {
            ("callout bad", t!("This draw is not true: the tickets are not in the order that the formula gives."))
        }
        (Verification::Valid, Some(rank)) => (
            "callout good",
            t!(
                "This draw is true. Your ticket came {rank} of {count}.",
                rank = format_count(rank as i64 + 1),
                count = count
            ),
        ),
        (Verification::Valid, None) if ticket.trim().is_empty() => {
            ("callout good", t!("This draw is true. Tickets checked: {count}.", count = count))
        }
        (Verification::Valid, None) => (
            "callout warn",
            t!("The order is true, but your ticket is not in the draw. Entries made after the opening are not."),
        ),
    }
}

#[island]
pub fn DrawCheck(sale_id: SaleId, commitment: String) -> impl IntoView {
    let (expected_commitment, ticket) = (RwSignal::new(commitment.clone()), RwSignal::new(String::new()));
    let (result, is_hydrated) = (RwSignal::new(("", String::new())), RwSignal::new(false));
    Effect::new(move || is_hydrated.set(true));
    let on_submit = move |event: SubmitEvent| {
        event.prevent_default();
        result.set(("callout", t!("Checking…")));
        spawn_local(async move {
            result.set(verify_draw(sale_id, expected_commitment.get_untracked(), ticket.get_untracked()).await)
        });
    };
    view! {
        <form class="sheet" on:submit=on_submit>
            <label class="field">
                {t!("Commitment, as you saw it before the opening")}
                <input class="digest" value=commitment on:input=move |event| expected_commitment.set(event_target_value(&event)) />
            </label>
            <label class="field">
                {t!("Your ticket, if you have one")}
                <input class="digest" on:input=move |event| ticket.set(event_target_value(&event)) />
            </label>
            <button class="button primary large" disabled=move || !is_hydrated.get()>{t!("Check this draw")}</button>
            <p class=move || result.get().0 role="status">{move || result.get().1}</p>
        </form>
    }
}
