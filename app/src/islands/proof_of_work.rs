//! A proof of work, which takes about a second for each sign-in request from a rate-limited network.

use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};

use crate::t;

#[island]
pub fn ProofOfWork(puzzle: String) -> impl IntoView {
    let proof = RwSignal::new(String::new());
    Effect::new(move || {
        let puzzle = puzzle.clone();
        spawn_local(async move {
            // Lets the page paint first.
            TimeoutFuture::new(50).await;
            proof.set(spow::wasm::pow_work(&puzzle).unwrap_or_default());
        });
    });
    let is_working = move || proof.with(String::is_empty);
    view! {
        <input type="hidden" name="proof" value=move || proof.get() />
        <button class="button primary large" disabled=is_working>
            {move || if is_working() { t!("Checking your browser…") } else { t!("Mail me a code") }}
        </button>
    }
}
