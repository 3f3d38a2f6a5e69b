//! The load test of a sale.

use doorbuster_domain::sale::Sale;
use leptos::prelude::*;

use super::{
    charts::{ColumnChart, Series},
    dashboard::SaleStatistics,
    layout::SaleTabPage,
    models::{RehearsalResult, RehearsalStatus},
    widgets::{AuditResult, Figures},
};
use crate::{
    components::TextField,
    islands::Refreshing,
    presentation::{SaleExt, format_count},
};

const SERIES: [Series; 3] = [
    Series { class: "won", label: "Won" },
    Series { class: "refused", label: "Refused" },
    Series { class: "busy", label: "No answer" },
];

#[component]
pub fn RehearsalPage(sale: Sale, status: RehearsalStatus) -> impl IntoView {
    let action = format!("{}/rehearsal", sale.admin_path());
    view! {
        <SaleTabPage sale tab="Rehearsal" has_islands=true>
            {match status {
                RehearsalStatus::NotStarted => None,
                RehearsalStatus::Running(_) => {
                    Some(view! { <Refreshing path=format!("{action}/live")><RehearsalProgress status /></Refreshing> }.into_any())
                }
                RehearsalStatus::Finished(_) | RehearsalStatus::Failed(_) => Some(view! { <RehearsalProgress status /> }.into_any()),
            }}
            <form class="sheet" method="post" action=action>
                <p>
                    "A simulated crowd buys a throwaway copy of this sale from this shop, over real HTTP. No mail or webhook is sent, and nothing stays in your stock or reports."
                </p>
                <TextField name="shoppers" label="Shoppers" required=true suggestions=&["1,000", "10,000", "50,000", "200,000"] />
                <div class="actions"><button class="button primary">"Rehearse"</button></div>
            </form>
        </SaleTabPage>
    }
}

/// The part of the page that is polled. An element with `data-final` ends the polling.
#[component]
pub fn RehearsalProgress(status: RehearsalStatus) -> impl IntoView {
    let is_final = !matches!(status, RehearsalStatus::Running(_));
    let content = match status {
        RehearsalStatus::NotStarted => ().into_any(),
        RehearsalStatus::Running(None) => view! { <h2>"Tidying up"</h2> }.into_any(),
        RehearsalStatus::Running(Some(copy)) => {
            let (sale, dashboard) = *copy;
            view! { <h2>"The crowd is buying"</h2><SaleStatistics sale dashboard /> }.into_any()
        }
        RehearsalStatus::Finished(result) => view! { <ResultSummary result /> }.into_any(),
        RehearsalStatus::Failed(reason) => {
            view! { <p class="callout bad">{format!("The last rehearsal stopped: {reason}")}</p> }.into_any()
        }
    };
    view! { {content}{is_final.then(|| view! { <span hidden data-final=""></span> })} }
}

#[component]
fn ResultSummary(result: RehearsalResult) -> impl IntoView {
    let figures = vec![
        ("Answers a second", format_count(result.responses_per_second as i64)),
        ("Typical wait", format!("{:.0} ms", result.p50_ms)),
        ("99% within", format!("{:.0} ms", result.p99_ms)),
        ("Won", format_count(result.reserved_count)),
        ("Refused", format_count(result.rejected_count)),
        ("No answer", format_count(result.failed_count)),
    ];
    let interval_ms = 1000.0 * result.duration_seconds / result.timeline.len().max(1) as f64;
    view! {
        <h2>{result.summary}</h2>
        <AuditResult violations=result.violations />
        <Figures figures />
        <ColumnChart
            title=format!("Answers in each {interval_ms:.0} ms")
            series=SERIES
            columns=result.timeline
            start_label="start"
            end_label=format!("{:.1} s", result.duration_seconds)
        />
    }
}
