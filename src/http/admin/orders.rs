//! Order search and bulk actions.

use axum::{extract::State, response::Response};
use doorbuster_app::{
    admin::{layout::NoticePage, models::OrderList, orders::OrdersPage},
    form::FormState,
};
use doorbuster_domain::ids::{OrderId, SaleId};
use leptos::view;
use serde::Deserialize;

use super::forms::{Lenient, SubmittedForm, Trimmed};
use crate::{
    http::{
        auth::Staff,
        extract::Query,
        pages::{render_form_page, render_page},
        state::StateRef,
    },
    infra::error::{Error, Result},
    orders::{ORDERS_PER_PAGE, OrderFilter},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SearchQuery {
    sale: Trimmed,
    state: Trimmed,
    #[serde(rename = "q")]
    text: Trimmed,
    before: Lenient<OrderId>,
}

pub async fn search_orders(
    State(state): StateRef,
    Staff(operator): Staff,
    Query(query): Query<SearchQuery>,
) -> Result<Response> {
    let filter = OrderFilter {
        sale_id: query.sale.parse().ok(),
        state: query.state.parse().ok(),
        text: &query.text,
        before: query.before.0,
    };
    let sale = match filter.sale_id {
        Some(id) => Some(state.catalog.get_sale(&operator, id).await?),
        None => None,
    };
    let orders = state.orders.search(&operator, &filter).await?;
    let fields = [("sale", &*query.sale), ("state", &*query.state), ("q", &*query.text)];
    let next_page_url = orders.get(ORDERS_PER_PAGE - 1).map(|last| {
        let encoded_fields = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        format!("/admin/orders?{encoded_fields}&before={}", last.order.id)
    });
    let has_unmatched_payments = !query.text.is_empty() && state.payments.has_unmatched_payment(&query.text).await?;
    let list = OrderList { sale, orders, next_page_url, has_unmatched_payments };
    render_form_page(state, FormState::from_iter(fields), None, move || view! { <OrdersPage list /> }).await
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BulkAction {
    Cancel,
    #[default]
    #[serde(other)]
    Ship,
}

/// The form also has the fields `pick[id]` and `tracking[id]` for each order.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BulkForm {
    #[serde(rename = "do")]
    action: BulkAction,
    #[serde(rename = "sale")]
    sale_id: Lenient<SaleId>,
}

pub async fn apply_bulk_action(
    State(state): StateRef,
    Staff(operator): Staff,
    SubmittedForm(body, form): SubmittedForm<BulkForm>,
) -> Result<Response> {
    let order_ids: Vec<OrderId> = form.list_checked_ids("pick");
    let message = match body.action {
        BulkAction::Cancel => format!("Orders cancelled: {}.", state.orders.cancel_many(&operator, &order_ids).await?),
        BulkAction::Ship if order_ids.is_empty() => return Err(Error::invalid("pick", "Tick the orders first.")),
        BulkAction::Ship => {
            let parcels = order_ids.iter().map(|&id| (id, form.get(&format!("tracking[{id}]")).to_owned())).collect();
            format!("Orders marked shipped: {}.", state.orders.ship(&operator, &parcels).await?)
        }
    };
    let back_path = body.sale_id.0.map_or("/admin/orders".to_owned(), |id| format!("/admin/orders?sale={id}"));
    Ok(render_page(state, || view! { <NoticePage title="Done" message back_path /> }).await)
}
