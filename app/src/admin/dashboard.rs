//! A sale's live statistics.

use doorbuster_domain::sale::Sale;
use leptos::prelude::*;

use super::{
    charts::{ColumnChart, Series, StockBar},
    models::Dashboard,
    widgets::Figures,
};
use crate::{
    components::Table,
    presentation::{CurrencyExt, SaleExt, format_count},
};

const SERIES: [Series; 4] = [
    Series { class: "won", label: "Won" },
    Series { class: "joined", label: "Joined the line" },
    Series { class: "refused", label: "Refused" },
    Series { class: "busy", label: "Busy" },
];

#[component]
pub fn SaleStatistics(sale: Sale, dashboard: Dashboard) -> impl IntoView {
    let stock = sale.stock();
    let attempts_per_second: i64 = dashboard.timeline.last().map_or(0, |counts| counts.iter().sum());
    let figures = vec![
        ("Available", format_count(stock.available.0)),
        ("Held", format_count(stock.held.0)),
        ("Sold", format_count(stock.sold.0)),
        ("Watching", format_count(dashboard.viewer_count)),
        ("In line", format_count(sale.count_waiting())),
        ("Attempts a second", format_count(attempts_per_second)),
        ("Revenue", sale.terms.currency.format_localized(dashboard.revenue)),
    ];
    let outcomes: Vec<String> = dashboard
        .outcome_counts
        .iter()
        .map(|(outcome, count)| format!("{} {}", format_count(*count), outcome.replace('_', " ")))
        .collect();
    let start_label = format!("{} s ago", dashboard.timeline.len());
    let variants = sale.variants.clone();
    view! {
        <Figures figures />
        {(!outcomes.is_empty()).then(|| view! {
            <ColumnChart title="Attempts a second" series=SERIES columns=dashboard.timeline start_label end_label="now" />
            <p class="hint">{format!("Answers so far: {}", outcomes.join(" · "))}</p>
        })}
        <Table
            label="Stock"
            headings=&["Variant", "Price", "Available", "Held", "Sold", "In line", "Progress"]
            rows=variants
            let:variant
        >
            {sale.variant_label(&variant)}
            {sale.format_price(variant.price)}
            {format_count(variant.stock.available.0)}
            {format_count(variant.stock.held.0)}
            {format_count(variant.stock.sold.0)}
            {format_count(variant.waitlist.waiting)}
            <StockBar stock=variant.stock />
        </Table>
    }
    .into_any()
}
