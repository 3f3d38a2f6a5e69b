//! An order's history, for staff.

use doorbuster_app::admin::models::OrderHistoryEntry;
use doorbuster_domain::{
    order::{Order, OrderState},
    time::Timestamp,
};
use sqlx::FromRow;

use super::Orders;
use crate::{identity::Operator, infra::error::Result};

#[derive(FromRow)]
struct EventRow {
    created_at: Timestamp,
    actor: String,
    description: String,
}

impl Orders {
    /// Returns the oldest first. Reservations and expiries are too frequent to store, so they are derived from `order`.
    pub async fn list_history(&self, _: &Operator, order: Order) -> Result<Vec<OrderHistoryEntry>> {
        let rows: Vec<EventRow> = sqlx::query_as(
            "SELECT created_at, who AS actor, what AS description FROM order_events \
             WHERE sale_id = ? AND order_number = ? ORDER BY id",
        )
        .bind(order.id.sale_id)
        .bind(order.id.number)
        .fetch_all(self.database.pool()?)
        .await?;
        let build_entry = |time, actor: &str, description: &str| OrderHistoryEntry {
            time,
            actor: actor.to_owned(),
            description: description.to_owned(),
        };
        let mut history = vec![match order.entry_number {
            Some(_) => build_entry(order.created_at, "The line", "Offered"),
            None => build_entry(order.created_at, "Shopper", "Reserved"),
        }];
        history.extend(rows.iter().map(|row| build_entry(row.created_at, &row.actor, &row.description)));
        if order.state == OrderState::Expired {
            history.push(build_entry(order.expires_at, "The clock", "The hold ended"));
        }
        history.sort_by_key(|entry| entry.time);
        Ok(history)
    }
}
