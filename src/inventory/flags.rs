//! Flags on payments that staff must look at.

use doorbuster_domain::{digest::compute_fingerprint, ids::OrderId, text::truncate_chars, time::Timestamp};
use sqlx::MySqlConnection;

use crate::infra::error::Result;

/// Raising the same flag again changes nothing.
pub async fn raise_flag(
    connection: &mut MySqlConnection,
    order_id: Option<OrderId>,
    reference: &str,
    charge: &str,
    description: &str,
    now: Timestamp,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO flags (digest, order_id, reference, charge, what, created_at) VALUES (?, ?, ?, ?, ?, ?) \
         ON DUPLICATE KEY UPDATE id = id",
    )
    .bind(compute_fingerprint(reference.as_bytes(), description.as_bytes()))
    .bind(order_id.map(|id| id.to_string()))
    .bind(truncate_chars(reference, 255))
    .bind(truncate_chars(charge, 255))
    .bind(truncate_chars(description, 1000))
    .bind(now)
    .execute(connection)
    .await?;
    Ok(())
}
