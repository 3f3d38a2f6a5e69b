//! Small components that several staff pages use.

use doorbuster_domain::time::Timestamp;
use leptos::{either::Either, prelude::*};

use crate::{presentation::TimeZoneExt, site::use_site};

/// Large numbers under their labels.
#[component]
pub fn Figures(figures: Vec<(&'static str, String)>) -> impl IntoView {
    let figures =
        figures.into_iter().map(|(label, value)| view! { <div class="figure"><dt>{label}</dt><dd>{value}</dd></div> });
    view! { <dl class="figures">{figures.collect_view()}</dl> }
}

/// Selects the row `id` for a bulk action. It is submitted as `pick[id]`.
#[component]
pub fn RowCheckbox(id: String, label: String) -> impl IntoView {
    view! { <input class="tick" type="checkbox" name=format!("pick[{id}]") aria-label=label /> }
}

/// A link or key that cannot be displayed again.
#[component]
pub fn OneTimeSecret(explanation: &'static str, secret: String) -> impl IntoView {
    view! { <div class="callout good" role="status"><p>{explanation}</p><code class="digest secret">{secret}</code></div> }
}

/// A time that belongs to no sale, in the shop's time zone.
#[component]
pub fn ShopTime(time: Timestamp) -> impl IntoView {
    use_site().profile.time_zone().unwrap_or_default().format_localized(time)
}

#[component]
pub fn AuditResult(violations: Vec<String>) -> impl IntoView {
    if violations.is_empty() {
        Either::Left(view! {
            <p class="callout good">"The audit found that every promise holds: nothing oversold, lost or paid twice."</p>
        })
    } else {
        let message = format!("The audit found a broken promise.\n{}", violations.join("\n"));
        Either::Right(view! { <p class="callout bad typed">{message}</p> })
    }
}
