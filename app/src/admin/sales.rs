//! The admin's front page: the next sale, then the list of all sales.

use doorbuster_domain::{live::SaleState, role::Role, sale::Sale, time::Timestamp};
use leptos::prelude::*;

use super::{
    charts::StockBar,
    layout::{AdminPage, PageHeader, has_role},
    models::{ReadinessCheck, SalesOverview},
};
use crate::{
    components::{Badge, PostButton, Table, Thumbnail},
    presentation::{Label, SaleExt, TimeZoneExt, format_count},
    site::use_site,
};

#[component]
pub fn SalesPage(overview: SalesOverview, now: Timestamp) -> impl IntoView {
    let SalesOverview { next_sale, needs_attention, sales, next_cursor } = overview;
    let is_manager = has_role(Role::Manager);
    let actions = move || {
        is_manager.then(|| {
            view! {
                <a class="button" href="/admin/import">"Import"</a>
                <a class="button" href="/admin/export/sales.xlsx">"Export"</a>
                <a class="button primary" href="/admin/sales/new">"New sale"</a>
            }
        })
    };
    view! {
        <AdminPage title="Sales">
            <PageHeader title="Sales" actions />
            {(needs_attention && is_manager).then(|| view! {
                <p class="callout warn">
                    "Some mail, payments or refunds are stuck. " <a href="/admin/attention">"See what needs attention"</a>
                </p>
            })}
            {next_sale.map(|(sale, checks)| view! { <NextSale sale checks now /> })}
            <Table
                label="Sales"
                headings=&["Sale", "State", "Opens", "Sold", "Stock"]
                rows=sales
                empty_text="No sales yet. Press New sale to create your first."
                let:sale
            >
                <a class="with-image" href=sale.admin_path()>
                    <Thumbnail image=sale.listing.images.first().copied() />
                    {sale.listing.name.clone()}
                </a>
                <Badge state=sale.state(now).code() label=sale.state(now).label() />
                {sale.listing.time_zone.format_localized(sale.terms.window.start_time)}
                {format!("{} of {}", format_count(sale.stock().sold.0), format_count(sale.stock().total().0))}
                <StockBar stock=sale.stock() />
            </Table>
            {next_cursor.map(|before| view! { <p><a class="button" href=format!("/admin?before={before}")>"Older sales"</a></p> })}
        </AdminPage>
    }
}

#[component]
fn NextSale(sale: Sale, checks: Vec<ReadinessCheck>, now: Timestamp) -> impl IntoView {
    let (stock, window, time_zone) = (sale.stock(), sale.terms.window, &sale.listing.time_zone);
    let [sold, held, available] = [stock.sold, stock.held, stock.available].map(|quantity| format_count(quantity.0));
    let (heading, detail) = if sale.state(now) == SaleState::Upcoming {
        ("Next sale", format!("Opens {} with {available} in stock.", time_zone.format_localized(window.start_time)))
    } else {
        let end_time = time_zone.format_localized(window.end_time);
        ("Selling now", format!("{sold} sold, {held} held, {available} available. Ends {end_time}."))
    };
    let failed_subjects: Vec<&str> =
        checks.iter().filter(|check| check.fix.is_some()).map(|check| check.subject).collect();
    let (readiness_class, readiness) = if failed_subjects.is_empty() {
        ("verdict good", "Ready".to_owned())
    } else {
        ("verdict warn", format!("To check: {}", failed_subjects.join(", ")))
    };
    let demo_button = (use_site().has_demo_mailbox && has_role(Role::Manager)).then(|| {
        view! { <PostButton action=format!("{}/rehearsal?watch=true", sale.admin_path()) label="Watch a crowd buy it" /> }
    });
    view! {
        <section class="sheet next-sale" aria-label=heading>
            <Thumbnail image=sale.listing.images.first().copied() />
            <div>
                <p class="eyebrow">{heading}</p>
                <h2>{sale.listing.name.clone()}</h2>
                <p class="muted">{detail}</p>
                <p class=readiness_class>{readiness}</p>
            </div>
            <div class="actions">{demo_button}<a class="button" href=sale.admin_path()>"Manage"</a></div>
        </section>
    }
    .into_any()
}
