//! Reads order summaries. A rehearsal's orders, whose shopper ids are not positive, are never found.

use std::collections::{BTreeSet, HashMap};

use doorbuster_domain::{
    amounts::Money,
    currency::Currency,
    delivery::Delivery,
    ids::{ImageId, OrderId, SaleId, VariantId},
    order::OrderSummary,
    time_zone::TimeZone,
};
use sqlx::{FromRow, MySql, MySqlConnection, QueryBuilder};

use super::query::KeysBySale;
use crate::{
    infra::{database::push_in_list, error::Result},
    inventory::rows::{OrderRow, order_columns},
};

/// The columns of the tables that have a row for each order.
#[derive(FromRow)]
struct SummaryRow {
    #[sqlx(flatten)]
    order: OrderRow,
    email: String,
    language: String,
    /// JSON.
    address: Option<String>,
    tracking: Option<String>,
}

/// The columns that all orders of a variant share.
#[derive(FromRow)]
struct GoodsRow {
    variant_id: VariantId,
    variant_name: String,
    sale_name: String,
    image_list: String,
    time_zone: TimeZone,
    currency: Currency,
    delivery: Delivery,
    test_mode: bool,
}

#[derive(FromRow)]
struct RefundedRow {
    sale_id: SaleId,
    order_number: i64,
    amount: Money,
}

/// Returns one value for each of `ids`, in the same order.
pub async fn load_by_ids(connection: &mut MySqlConnection, ids: &[OrderId]) -> Result<Vec<Option<OrderSummary>>> {
    let keys = KeysBySale::from_order_ids(ids.iter().copied());
    let query = build_query(|query| {
        query.push("FORCE INDEX (PRIMARY) WHERE shopper_id > 0 AND ");
        keys.push_condition(query, "orders", "number");
    });
    let rows = keys.fetch_rows(connection, query).await?;
    let summaries = build_summaries(connection, rows).await?;
    let summaries_by_id: HashMap<OrderId, &OrderSummary> =
        summaries.iter().map(|summary| (summary.order.id, summary)).collect();
    Ok(ids.iter().map(|id| summaries_by_id.get(id).copied().cloned()).collect())
}

/// Returns the orders that `push_clauses` selects, in no particular order.
///
/// `push_clauses` appends `AND` conditions on `orders`, and then `ORDER BY` and `LIMIT`.
pub async fn load_matching(
    connection: &mut MySqlConnection,
    push_clauses: impl FnOnce(&mut QueryBuilder<MySql>),
) -> Result<Vec<OrderSummary>> {
    let mut query = build_query(|query| push_clauses(query.push("WHERE shopper_id > 0")));
    let rows = query.build_query_as().persistent(false).fetch_all(&mut *connection).await?;
    build_summaries(connection, rows).await
}

/// `push_selection` appends what follows `FROM orders`. The subquery applies a limit before the joins.
fn build_query(push_selection: impl FnOnce(&mut QueryBuilder<MySql>)) -> QueryBuilder<MySql> {
    let mut query = QueryBuilder::new(concat!(
        "SELECT selected.*, email, language, deliveries.address, tracking FROM (SELECT ",
        order_columns!(),
        " FROM orders "
    ));
    push_selection(&mut query);
    query.push(
        ") AS selected STRAIGHT_JOIN shoppers FORCE INDEX (PRIMARY) ON shoppers.id = selected.shopper_id \
         LEFT JOIN deliveries FORCE INDEX (PRIMARY) \
             ON deliveries.sale_id = selected.sale_id AND deliveries.order_number = selected.number",
    );
    query
}

async fn build_summaries(connection: &mut MySqlConnection, rows: Vec<SummaryRow>) -> Result<Vec<OrderSummary>> {
    let goods_by_variant = load_goods(connection, rows.iter().map(|row| row.order.variant_id).collect()).await?;
    let mut summaries = Vec::with_capacity(rows.len());
    for row in rows {
        let Some(goods) = goods_by_variant.get(&row.order.variant_id) else { continue };
        summaries.push(OrderSummary {
            order: row.order.into_order(goods.currency),
            email: row.email,
            language: row.language,
            sale_name: goods.sale_name.clone(),
            variant_name: goods.variant_name.clone(),
            image: ImageId::parse_list(&goods.image_list).first().copied(),
            time_zone: goods.time_zone.clone(),
            delivery: goods.delivery,
            test_mode: goods.test_mode,
            address: row.address.as_deref().map(serde_json::from_str).transpose()?,
            tracking: row.tracking.unwrap_or_default(),
            refunded: Money::ZERO,
        });
    }
    let paid_orders = summaries.iter().map(|summary| &summary.order).filter(|order| order.state.was_paid());
    let paid_keys = KeysBySale::from_order_ids(paid_orders.map(|order| order.id));
    let refunded_by_order = load_refunded_amounts(connection, paid_keys).await?;
    for summary in &mut summaries {
        summary.refunded = refunded_by_order.get(&summary.order.id).copied().unwrap_or_default();
    }
    Ok(summaries)
}

async fn load_goods(
    connection: &mut MySqlConnection,
    variant_ids: BTreeSet<VariantId>,
) -> Result<HashMap<VariantId, GoodsRow>> {
    if variant_ids.is_empty() {
        return Ok(HashMap::new());
    }
    let mut query = QueryBuilder::new(
        "SELECT STRAIGHT_JOIN variants.id AS variant_id, variants.name AS variant_name, listings.name AS sale_name, \
             pictures AS image_list, time_zone, currency, delivery, test_mode \
         FROM variants JOIN sales ON sales.id = variants.sale_id JOIN listings ON listings.sale_id = variants.sale_id \
         WHERE variants.id IN ",
    );
    push_in_list(&mut query, variant_ids);
    let rows: Vec<GoodsRow> = query.build_query_as().fetch_all(connection).await?;
    Ok(rows.into_iter().map(|row| (row.variant_id, row)).collect())
}

/// Sums the completed refunds of the payment that paid for each order.
async fn load_refunded_amounts(connection: &mut MySqlConnection, keys: KeysBySale) -> Result<HashMap<OrderId, Money>> {
    let mut query = QueryBuilder::new(
        "SELECT refunds.sale_id, refunds.order_number, refunds.amount \
         FROM refunds FORCE INDEX (PRIMARY) STRAIGHT_JOIN payments FORCE INDEX (PRIMARY) \
             ON payments.sale_id = refunds.sale_id AND payments.order_number = refunds.order_number \
                 AND payments.number = refunds.payment_number \
         WHERE refunds.state = 'done' AND payments.state = 'paid' AND ",
    );
    keys.push_condition(&mut query, "refunds", "order_number");
    let mut amounts: HashMap<OrderId, Money> = HashMap::new();
    for row in keys.fetch_rows::<RefundedRow>(connection, query).await? {
        *amounts.entry(OrderId { sale_id: row.sale_id, number: row.order_number }).or_default() += row.amount;
    }
    Ok(amounts)
}
