//! A sale's results.

use doorbuster_domain::sale::{Sale, Variant};
use leptos::{either::Either, prelude::*};

use super::{
    charts::ShareBar,
    layout::SaleTabPage,
    models::SaleReport,
    widgets::{AuditResult, Figures},
};
use crate::{
    components::Table,
    presentation::{CurrencyExt, SaleExt, format_count},
};

#[component]
pub fn ReportPage(sale: Sale, report: SaleReport) -> impl IntoView {
    let (sale_id, currency) = (sale.id, sale.terms.currency);
    let time_to_sell_out = report.depleted_at.map_or("Not sold out".to_owned(), |depleted_at| {
        format_elapsed((depleted_at.0 - sale.terms.window.start_time.0).max(0))
    });
    let figures = vec![
        ("Time to sell out", time_to_sell_out),
        ("Gross", currency.format_localized(report.gross)),
        ("Refunds", currency.format_localized(report.refunds)),
        ("Net", currency.format_localized(report.gross - report.refunds)),
    ];
    let audit_url = format!("{}/report?audit=true", sale.admin_path());
    view! {
        <SaleTabPage sale=sale.clone() tab="Report">
            <Figures figures />
            {match report.violations {
                Some(violations) => Either::Left(view! { <AuditResult violations /> }),
                None => Either::Right(view! { <div class="actions"><a class="button" href=audit_url>"Run the audit"</a></div> }),
            }}
            <h2>"Funnel"</h2>
            <FunnelTable steps=report.funnel />
            <h2>"Unmet demand"</h2>
            <DemandTable sale rejection_counts=report.unmet_demand />
            <div class="actions">
                <a class="button" href=format!("/admin/export/orders.csv?sale={sale_id}")>"Export orders as CSV"</a>
                <a class="button" href=format!("/admin/export/orders.xlsx?sale={sale_id}")>"Export orders as xlsx"</a>
            </div>
        </SaleTabPage>
    }
}

fn format_elapsed(milliseconds: i64) -> String {
    match milliseconds {
        ..120_000 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        120_000..7_200_000 => format!("{} min", milliseconds / 60_000),
        _ => format!("{} h", milliseconds / 3_600_000),
    }
}

#[component]
fn FunnelTable(steps: Vec<(&'static str, i64)>) -> impl IntoView {
    let max_count = steps.iter().map(|&(_, count)| count).max().unwrap_or_default();
    view! {
        <Table label="Funnel" headings=&["Step", "Count", "Share"] rows=steps let((name, count))>
            {name}
            {format_count(count)}
            <ShareBar value=count max=max_count />
        </Table>
    }
}

#[component]
fn DemandTable(sale: Sale, rejection_counts: Vec<i64>) -> impl IntoView {
    let max_count = rejection_counts.iter().copied().max().unwrap_or_default();
    let rows: Vec<(Variant, i64)> = sale.variants.iter().cloned().zip(rejection_counts).collect();
    view! {
        <Table
            label="Unmet demand"
            headings=&["Variant", "Stock", "Sold", "Still in line", "Attempts turned away", "Share"]
            rows
            let((variant, rejection_count))
        >
            {sale.variant_label(&variant)}
            {format_count(variant.stock.total().0)}
            {format_count(variant.stock.sold.0)}
            {format_count(variant.waitlist.waiting)}
            {format_count(rejection_count)}
            <ShareBar value=rejection_count max=max_count />
        </Table>
    }
}
