//! Order search and bulk actions.

use doorbuster_domain::{
    ids::SaleId,
    order::{OrderState, OrderSummary},
    role::Role,
};
use leptos::{either::Either, prelude::*};

use super::{
    layout::{AdminPage, PageHeader, SaleTabPage, has_role},
    models::OrderList,
    widgets::RowCheckbox,
};
use crate::{
    components::{Badge, Disclosure, HiddenField, SelectField, Table, TextField, build_options},
    presentation::{Label, OrderSummaryExt, TimeZoneExt},
};

const STATE_OPTIONS: [(&str, &str); 8] = [
    ("", "Any"),
    ("held", "Held"),
    ("paid", "Paid, not shipped"),
    ("shipped", "Shipped"),
    ("expired", "Expired"),
    ("cancelled", "Cancelled"),
    ("refunded", "Refunded, not restocked"),
    ("restocked", "Refunded and restocked"),
];

#[component]
pub fn OrdersPage(list: OrderList) -> impl IntoView {
    let OrderList { sale, orders, next_page_url, has_unmatched_payments } = list;
    let sale_id = sale.as_ref().map(|sale| sale.id);
    let content = move || view! { <OrderSearch sale_id orders next_page_url has_unmatched_payments /> };
    match sale {
        Some(sale) => Either::Left(view! { <SaleTabPage sale tab="Orders">{content()}</SaleTabPage> }),
        None => Either::Right(view! { <AdminPage title="Orders"><PageHeader title="Orders" />{content()}</AdminPage> }),
    }
}

#[component]
fn OrderSearch(
    sale_id: Option<SaleId>,
    orders: Vec<OrderSummary>,
    next_page_url: Option<String>,
    has_unmatched_payments: bool,
) -> impl IntoView {
    let export_query = sale_id.map(|id| format!("?sale={id}")).unwrap_or_default();
    let has_orders = !orders.is_empty();
    view! {
        <form class="search" action="/admin/orders" role="search">
            {sale_id.map(|_| view! { <HiddenField name="sale" /> })}
            <TextField name="q" label="Mail address, name, order number or payment reference" />
            <SelectField name="state" label="State" options=build_options(&STATE_OPTIONS) />
            <button class="button">"Search"</button>
        </form>
        {has_unmatched_payments.then(|| view! {
            <p class="callout warn">
                "A payment with this reference matches no order. " <a href="/admin/attention">"See unmatched payments"</a>
            </p>
        })}
        <form class="stack" method="post" action="/admin/orders">
            <HiddenField name="sale" />
            <OrderTable orders />
            {has_orders.then(|| view! { <BulkActions /> })}
        </form>
        <div class="actions">
            {next_page_url.map(|url| view! { <a class="button" href=url>"Older orders"</a> })}
            <a class="button" href=format!("/admin/export/orders.csv{export_query}")>"Export CSV"</a>
            <a class="button" href=format!("/admin/export/orders.xlsx{export_query}")>"Export xlsx"</a>
            <a class="button" href="/admin/tracking">"Import tracking numbers"</a>
        </div>
    }
    .into_any()
}

#[component]
fn BulkActions() -> impl IntoView {
    view! {
        <div class="actions">
            <button class="button primary" name="do" value="ship">"Mark ticked as shipped"</button>
            {has_role(Role::Manager).then(|| view! {
                <Disclosure label="Cancel ticked">
                    <p>"Ticked holds go back on sale, and their shoppers are told. Paid orders are left as they are."</p>
                    <button class="button danger" name="do" value="cancel">"Yes, cancel them"</button>
                </Disclosure>
            })}
        </div>
    }
}

#[component]
fn OrderTable(orders: Vec<OrderSummary>) -> impl IntoView {
    view! {
        <Table
            label="Orders"
            headings=&["Tick", "Order", "Shopper", "Goods", "Total", "Placed", "State", "Tracking"]
            rows=orders
            empty_text="No orders here."
            let:summary
        >
            <RowCheckbox id=summary.order.id.to_string() label=format!("Tick order {}", summary.order.id) />
            <a href=format!("/admin/orders/{}", summary.order.id)>{summary.order.id.to_string()}</a>
            <ShopperCell email=summary.email.clone() name=summary.address.as_ref().map(|address| address.name.clone()) />
            <span class="wraps">{summary.describe_goods()}</span>
            {summary.format_total()}
            {summary.time_zone.format_localized(summary.order.created_at)}
            <Badge state=summary.order.state.code() label=summary.order.state.label() />
            {if summary.order.state == OrderState::Paid {
                let id = summary.order.id;
                Either::Left(view! { <input class="in-row" name=format!("tracking[{id}]") aria-label=format!("Tracking for {id}") /> })
            } else {
                Either::Right((!summary.tracking.is_empty()).then_some(summary.tracking))
            }}
        </Table>
    }
}

#[component]
fn ShopperCell(email: String, name: Option<String>) -> impl IntoView {
    view! { {email}<br /><span class="muted">{name}</span> }
}
