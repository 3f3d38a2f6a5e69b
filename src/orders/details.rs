//! Reads orders with their payments, refunds and checkout options.

use std::collections::{BTreeSet, HashMap};

use doorbuster_domain::{
    ids::{OrderId, SaleId},
    order::{OrderDetails, OrderSummary},
    payment::{Payment, Refund},
    sale::Checkout,
};
use sqlx::{FromRow, MySqlConnection, QueryBuilder, mysql::MySqlRow};

use super::{query::KeysBySale, summaries};
use crate::infra::{database::push_in_list, error::Result};

/// A payment or a refund, with its order's id.
#[derive(FromRow)]
struct ChildRow<Child> {
    sale_id: SaleId,
    order_number: i64,
    #[sqlx(flatten)]
    child: Child,
}

/// Returns one value for each of `ids`, in the same order.
pub async fn load_by_ids(connection: &mut MySqlConnection, ids: &[OrderId]) -> Result<Vec<Option<OrderDetails>>> {
    let summaries = summaries::load_by_ids(connection, ids).await?;
    let checkouts = load_checkouts(connection, ids.iter().map(|id| id.sale_id).collect()).await?;
    let payment_keys = KeysBySale::from_order_ids(ids.iter().copied());
    let payments: HashMap<OrderId, Vec<Payment>> = load_children(connection, "payments", payment_keys).await?;
    // A pending payment has no refunds.
    let refundable_orders = payments.iter().filter(|(_, payments)| !payments.iter().all(Payment::is_pending));
    let refund_keys = KeysBySale::from_order_ids(refundable_orders.map(|(id, _)| *id));
    let refunds: HashMap<OrderId, Vec<Refund>> = load_children(connection, "refunds", refund_keys).await?;
    let build_details = |summary: OrderSummary| {
        let id = summary.order.id;
        Some(OrderDetails {
            summary,
            checkout: checkouts.get(&id.sale_id)?.clone(),
            payments: payments.get(&id).cloned().unwrap_or_default(),
            refunds: refunds.get(&id).cloned().unwrap_or_default(),
        })
    };
    Ok(summaries.into_iter().map(|summary| summary.and_then(build_details)).collect())
}

async fn load_checkouts(
    connection: &mut MySqlConnection,
    sale_ids: BTreeSet<SaleId>,
) -> Result<HashMap<SaleId, Checkout>> {
    let mut query = QueryBuilder::new("SELECT sale_id, checkout FROM listings WHERE sale_id IN ");
    push_in_list(&mut query, sale_ids);
    let rows: Vec<(SaleId, String)> = query.build_query_as().fetch_all(connection).await?;
    rows.into_iter().map(|(sale_id, json)| Ok((sale_id, serde_json::from_str(&json)?))).collect()
}

/// Reads each order's rows of `table`, sorted by number.
async fn load_children<Child>(
    connection: &mut MySqlConnection,
    table: &'static str,
    keys: KeysBySale,
) -> Result<HashMap<OrderId, Vec<Child>>>
where
    Child: for<'row> FromRow<'row, MySqlRow> + Send + Unpin,
{
    let mut query = QueryBuilder::new("SELECT * FROM ");
    query.push(table).push(" FORCE INDEX (PRIMARY) WHERE ");
    keys.push_condition(&mut query, table, "order_number");
    query.push(" ORDER BY sale_id, order_number, number");
    let mut children: HashMap<OrderId, Vec<Child>> = HashMap::new();
    for row in keys.fetch_rows::<ChildRow<Child>>(connection, query).await? {
        children.entry(OrderId { sale_id: row.sale_id, number: row.order_number }).or_default().push(row.child);
    }
    Ok(children)
}
