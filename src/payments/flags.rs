//! Payments that need staff's attention: those that match no order or arrived too late, and failed refunds.

use doorbuster_app::admin::models::PaymentFlag;
use doorbuster_domain::{role::Role, time::Timestamp};
use sqlx::FromRow;

use super::Payments;
use crate::{
    identity::Operator,
    infra::{activity_log, error::Result},
};

const MAX_LISTED_FLAGS: i64 = 500;

#[derive(FromRow)]
struct FlagRow {
    id: i64,
    order_id: Option<String>,
    reference: String,
    charge: String,
    description: String,
    created_at: Timestamp,
}

impl Payments {
    /// Returns the newest first.
    pub async fn list_open_flags(&self, operator: &Operator) -> Result<Vec<PaymentFlag>> {
        operator.require_role(Role::Manager)?;
        let rows: Vec<FlagRow> = sqlx::query_as(
            "SELECT id, order_id, reference, charge, what AS description, created_at FROM flags \
             WHERE NOT dealt_with ORDER BY id DESC LIMIT ?",
        )
        .bind(MAX_LISTED_FLAGS)
        .fetch_all(self.database.pool()?)
        .await?;
        let flags = rows.into_iter().map(|row| PaymentFlag {
            id: row.id,
            order_id: row.order_id.and_then(|id| id.parse().ok()),
            reference: format!("{} {}", row.reference, row.charge),
            description: row.description,
            created_at: row.created_at,
        });
        Ok(flags.collect())
    }

    /// Returns whether `reference` is the checkout id or charge id of a payment that matches no order.
    pub async fn has_unmatched_payment(&self, reference: &str) -> Result<bool> {
        let query =
            sqlx::query("SELECT 1 FROM flags WHERE order_id IS NULL AND ? IN (reference, charge) AND charge <> ''");
        Ok(query.bind(reference).fetch_optional(self.database.pool()?).await?.is_some())
    }

    pub async fn resolve_flag(&self, operator: &Operator, id: i64) -> Result<()> {
        operator.require_role(Role::Manager)?;
        let mut transaction = self.database.begin().await?;
        sqlx::query("UPDATE flags SET dealt_with = TRUE WHERE id = ?").bind(id).execute(&mut *transaction).await?;
        let description = format!("Marked money flag {id} as dealt with");
        activity_log::record(&mut transaction, &operator.name, &description, self.database.now()).await?;
        transaction.commit().await
    }
}
