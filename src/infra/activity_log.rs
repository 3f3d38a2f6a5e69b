//! The log of staff actions.

use doorbuster_domain::{text::truncate_chars, time::Timestamp};
use sqlx::MySqlConnection;

use super::error::Result;

pub const MAX_DESCRIPTION_CHARS: usize = 1000;

/// Appends an entry. Call it in the transaction that makes the change.
pub async fn record(connection: &mut MySqlConnection, actor: &str, description: &str, now: Timestamp) -> Result<()> {
    sqlx::query("INSERT INTO activity (who, what, created_at) VALUES (?, ?, ?)")
        .bind(actor)
        .bind(truncate_chars(description, MAX_DESCRIPTION_CHARS))
        .bind(now)
        .execute(connection)
        .await?;
    Ok(())
}
