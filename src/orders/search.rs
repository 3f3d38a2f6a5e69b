//! Listing and searching orders. Every query uses an index, so its time does not grow with the number of orders.

use std::cmp::Reverse;

use doorbuster_domain::{
    ids::{OrderId, SaleId},
    order::{OrderState, OrderSummary},
    text::truncate_chars,
};
use sqlx::{MySql, MySqlConnection, QueryBuilder};

use super::{Orders, query::KeysBySale, summaries::load_matching};
use crate::{
    identity::{Operator, Shopper},
    infra::{database::push_in_list, error::Result},
};

pub const ORDERS_PER_PAGE: usize = 100;
const MAX_SHOPPER_ORDERS: i64 = 200;
const MAX_MATCHES_PER_INDEX: i64 = 5 * ORDERS_PER_PAGE as i64;
const MAX_SEARCH_CHARS: usize = 300;

pub struct OrderFilter<'a> {
    pub sale_id: Option<SaleId>,
    pub state: Option<OrderState>,
    /// A prefix of an email address, name or surname, or a complete order number or payment reference.
    pub text: &'a str,
    pub before: Option<OrderId>,
}

impl Orders {
    /// Returns the newest first.
    pub async fn list_for_shopper(&self, shopper: &Shopper) -> Result<Vec<OrderSummary>> {
        let mut summaries = load_matching(&mut *self.database.pool()?.acquire().await?, |query| {
            query.push(" AND person = ").push_bind(shopper.person_id).push(" AND shopper_id = ").push_bind(shopper.id);
            query.push(" ORDER BY created_at DESC, number DESC LIMIT ").push_bind(MAX_SHOPPER_ORDERS);
        })
        .await?;
        summaries.sort_by_key(|summary| Reverse((summary.order.created_at, summary.order.id.number)));
        Ok(summaries)
    }

    /// Returns the orders in ascending order of id.
    pub async fn list(
        &self,
        _: &Operator,
        sale_id: Option<SaleId>,
        after: Option<OrderId>,
        limit: usize,
    ) -> Result<Vec<OrderSummary>> {
        let mut summaries = load_matching(&mut *self.database.pool()?.acquire().await?, |query| {
            push_sale_condition(query, sale_id);
            push_cursor_condition(query, ">", after);
            query.push(" ORDER BY sale_id, number LIMIT ").push_bind(limit as i64);
        })
        .await?;
        summaries.sort_unstable_by_key(|summary| summary.order.id);
        Ok(summaries)
    }

    /// Returns one page, in descending order of id.
    pub async fn search(&self, _: &Operator, filter: &OrderFilter<'_>) -> Result<Vec<OrderSummary>> {
        let mut connection = self.database.pool()?.acquire().await?;
        let candidate_sale_ids = match (filter.state, filter.sale_id, filter.text) {
            (Some(state), None, "") => Some(find_sales_with_state(&mut connection, state, filter.before).await?),
            _ => None,
        };
        let matching_ids = match filter.text {
            "" => None,
            text => Some(find_ids_by_text(&mut connection, text, filter.sale_id).await?),
        };
        if candidate_sale_ids.as_ref().is_some_and(Vec::is_empty) || matching_ids.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let mut summaries = load_matching(&mut connection, |query| {
            push_sale_condition(query, filter.sale_id);
            push_cursor_condition(query, "<", filter.before);
            if let Some(state) = filter.state {
                query.push(" AND state = ").push_bind(state);
            }
            if let Some(sale_ids) = candidate_sale_ids {
                push_in_list(query.push(" AND sale_id IN "), sale_ids);
            }
            if let Some(ids) = matching_ids {
                KeysBySale::from_order_ids(ids).push_condition(query.push(" AND "), "orders", "number");
            }
            query.push(" ORDER BY sale_id DESC, number DESC LIMIT ").push_bind(ORDERS_PER_PAGE as i64);
        })
        .await?;
        summaries.sort_unstable_by_key(|summary| Reverse(summary.order.id));
        Ok(summaries)
    }
}

fn push_sale_condition(query: &mut QueryBuilder<MySql>, sale_id: Option<SaleId>) {
    if let Some(sale_id) = sale_id {
        query.push(" AND sale_id = ").push_bind(sale_id);
    }
}

/// Appends a comparison of the order's id with `cursor`. `comparison` is `<` or `>`.
fn push_cursor_condition(query: &mut QueryBuilder<MySql>, comparison: &'static str, cursor: Option<OrderId>) {
    if let Some(OrderId { sale_id, number }) = cursor {
        query.push(" AND (sale_id ").push(comparison).push_bind(sale_id);
        query.push(" OR (sale_id = ").push_bind(sale_id).push(" AND number ").push(comparison).push_bind(number);
        query.push("))");
    }
}

/// Returns enough sales to fill a page. Without them, a search for a rare state would scan all orders.
async fn find_sales_with_state(
    connection: &mut MySqlConnection,
    state: OrderState,
    before: Option<OrderId>,
) -> Result<Vec<SaleId>> {
    let query = sqlx::query_scalar(
        "SELECT id FROM sales WHERE id <= ? AND NOT rehearsal \
             AND (SELECT 1 FROM orders FORCE INDEX (by_deadline) WHERE sale_id = sales.id AND state = ? LIMIT 1) \
         ORDER BY id DESC LIMIT ?",
    );
    let max_sale_id = before.map_or(SaleId(i64::MAX), |id| id.sale_id);
    // One more than a page, because the previous page may have shown all matches of the first sale.
    let limit = ORDERS_PER_PAGE as i64 + 1;
    Ok(query.bind(max_sale_id).bind(state).bind(limit).fetch_all(connection).await?)
}

async fn find_ids_by_text(
    connection: &mut MySqlConnection,
    text: &str,
    sale_id: Option<SaleId>,
) -> Result<Vec<OrderId>> {
    let mut query = build_text_query(truncate_chars(text, MAX_SEARCH_CHARS), sale_id);
    let rows: Vec<(SaleId, i64)> = query.build_query_as().persistent(false).fetch_all(connection).await?;
    let id_text = text.trim_start_matches('#');
    let parsed_id = id_text.parse().ok().or_else(|| Some(OrderId { sale_id: sale_id?, number: id_text.parse().ok()? }));
    Ok(rows.into_iter().map(|(sale_id, number)| OrderId { sale_id, number }).chain(parsed_id).collect())
}

/// Builds a union with one `SELECT` for each index that `text` may match.
fn build_text_query(text: &str, sale_id: Option<SaleId>) -> QueryBuilder<MySql> {
    let prefix_pattern = text.replace('!', "!!").replace('%', "!%").replace('_', "!_") + "%";
    // Banks add spaces to a reference, and change its case.
    let transfer_reference =
        text.replace(|character: char| !character.is_ascii_alphanumeric(), "").to_ascii_uppercase();
    let lookups = [
        ("deliveries WHERE name LIKE ", &*prefix_pattern, " ESCAPE '!'"),
        ("deliveries WHERE surname LIKE ", &prefix_pattern, " ESCAPE '!'"),
        ("payments WHERE reference = ", text, ""),
        ("payments WHERE reference = ", &transfer_reference, ""),
        ("payments WHERE charge = ", text, ""),
        ("refunds WHERE reference = ", text, ""),
    ];
    let mut query = QueryBuilder::default();
    for (condition, value, suffix) in lookups {
        query.push("(SELECT sale_id, order_number FROM ").push(condition).push_bind(value).push(suffix);
        push_sale_condition(&mut query, sale_id);
        query.push(" LIMIT ").push_bind(MAX_MATCHES_PER_INDEX).push(") UNION ALL ");
    }
    query.push("(SELECT sale_id, number FROM (SELECT id, person AS person_id FROM shoppers WHERE account LIKE ");
    query.push_bind(prefix_pattern.to_ascii_lowercase());
    query.push(" ESCAPE '!' ORDER BY account LIMIT ").push_bind(MAX_MATCHES_PER_INDEX);
    query
        .push(") AS accounts STRAIGHT_JOIN orders FORCE INDEX (by_person) ON person = person_id WHERE shopper_id = id");
    push_sale_condition(&mut query, sale_id);
    query.push(" LIMIT ").push_bind(MAX_MATCHES_PER_INDEX).push(")");
    query
}
