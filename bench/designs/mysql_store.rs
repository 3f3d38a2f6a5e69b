//! The reference designs that store orders in MySQL. Each `reserve_*` method returns true if it reserved a unit.

use anyhow::Result;
use sqlx::{Connection, Executor, MySql, MySqlPool, Transaction, mysql::MySqlPoolOptions};
use tokio::sync::Mutex;

const READ_STOCK: &str = "SELECT units, version FROM reference_stock WHERE sale_id = ?";

pub struct MySqlStore {
    pool: MySqlPool,
    lock: Mutex<()>,
}

impl MySqlStore {
    pub fn new(url: &str, max_connections: u32) -> Result<Self> {
        const SET_ISOLATION: &str = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
        let pool = MySqlPoolOptions::new()
            .max_connections(max_connections)
            .test_before_acquire(false)
            .after_connect(|connection, _| Box::pin(async move { connection.execute(SET_ISOLATION).await.map(drop) }))
            .connect_lazy(url)?;
        Ok(Self { pool, lock: Mutex::new(()) })
    }

    /// Only an in-process mutex makes the check and the write atomic, so two processes can oversell.
    pub async fn reserve_with_mutex(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        let _guard = self.lock.lock().await;
        let mut connection = self.pool.acquire().await?;
        let (units, _): (i64, i64) = sqlx::query_as(READ_STOCK).bind(sale_id).fetch_one(&mut *connection).await?;
        if units < 1 {
            return Ok(false);
        }
        let mut transaction = connection.begin().await?;
        let statement = sqlx::query("UPDATE reference_stock SET units = units - 1 WHERE sale_id = ?").bind(sale_id);
        statement.execute(&mut *transaction).await?;
        commit_order(transaction, sale_id, shopper_id).await
    }

    /// This design was published for Couchbase. Here the versioned record is a MySQL row.
    pub async fn reserve_with_compare_and_swap(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        const SWAP: &str =
            "UPDATE reference_stock SET units = ?, version = version + 1 WHERE sale_id = ? AND version = ?";
        let mut connection = self.pool.acquire().await?;
        loop {
            let (units, version): (i64, i64) =
                sqlx::query_as(READ_STOCK).bind(sale_id).fetch_one(&mut *connection).await?;
            if units < 1 {
                return Ok(false);
            }
            let mut transaction = connection.begin().await?;
            let swap = sqlx::query(SWAP).bind(units - 1).bind(sale_id).bind(version);
            if swap.execute(&mut *transaction).await?.rows_affected() == 1 {
                return commit_order(transaction, sale_id, shopper_id).await;
            }
            transaction.rollback().await?;
        }
    }

    pub async fn reserve_with_skip_locked(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        const SELECT_UNIT: &str = "SELECT number FROM reference_units WHERE sale_id = ? LIMIT 1 FOR UPDATE SKIP LOCKED";
        let mut transaction = self.pool.begin().await?;
        let unit: Option<i64> = sqlx::query_scalar(SELECT_UNIT).bind(sale_id).fetch_optional(&mut *transaction).await?;
        let Some(unit) = unit else { return Ok(false) };
        let statement =
            sqlx::query("DELETE FROM reference_units WHERE sale_id = ? AND number = ?").bind(sale_id).bind(unit);
        statement.execute(&mut *transaction).await?;
        commit_order(transaction, sale_id, shopper_id).await
    }

    /// Stores an order whose unit was reserved in Redis.
    pub async fn store_order(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        insert_order(&self.pool, sale_id, shopper_id).await
    }
}

async fn commit_order(mut transaction: Transaction<'_, MySql>, sale_id: i64, shopper_id: i64) -> Result<bool> {
    let is_inserted = insert_order(&mut *transaction, sale_id, shopper_id).await?;
    if is_inserted {
        transaction.commit().await?;
    }
    Ok(is_inserted)
}

/// Returns false if the shopper already has an order in the sale.
async fn insert_order(mysql: impl Executor<'_, Database = MySql>, sale_id: i64, shopper_id: i64) -> Result<bool> {
    let insert =
        sqlx::query("INSERT INTO reference_orders (sale_id, shopper_id) VALUES (?, ?)").bind(sale_id).bind(shopper_id);
    match insert.execute(mysql).await {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
        inserted => Ok(inserted.map(|_| true)?),
    }
}
