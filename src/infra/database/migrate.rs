//! Brings the tables up to date.
//!
//! MySQL commits DDL by itself, so each migration makes one change and is safe to run twice.

use anyhow::{Context, Result, ensure};
use sqlx::{MySqlConnection, migrate::Migrate};

pub async fn run_migrations(connection: &mut MySqlConnection) -> Result<()> {
    // sqlx's own lock never checks that it was granted. This one ends with the connection.
    let locked: Option<i64> = sqlx::query_scalar("SELECT GET_LOCK(CONCAT('migrate ', SHA2(DATABASE(), 224)), 600)")
        .fetch_one(&mut *connection)
        .await?;
    ensure!(
        locked == Some(1),
        "another process has been migrating the database for ten minutes; start again when it is done"
    );

    let mut migrator = sqlx::migrate!();
    migrator.set_locking(false);
    connection.ensure_migrations_table(&migrator.table_name).await?;
    // A process killed halfway leaves its migration marked as failed.
    sqlx::query("DELETE FROM _sqlx_migrations WHERE NOT success").execute(&mut *connection).await?;
    migrator.run(connection).await.context("cannot bring the database's tables up to date")
}
