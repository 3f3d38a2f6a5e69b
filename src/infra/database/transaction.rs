//! A transaction that is safe to cancel, and can share a round trip with its first and last statements.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Either, MySql, MySqlConnection, MySqlPool, mysql::MySqlRow, pool::PoolConnection};

use crate::infra::error::Result;

/// With this `wait_timeout`, MySQL disconnects a process that freezes inside a transaction, which releases its locks.
const BEGIN: &str = "SET SESSION wait_timeout = 5; BEGIN;";
const BEGIN_STATEMENT_COUNT: usize = 2;
const COMMIT: &str = "COMMIT; SET SESSION wait_timeout = DEFAULT";
const ROLLBACK: &str = "ROLLBACK; SET SESSION wait_timeout = DEFAULT";
const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(1);

/// The rows of each statement of a script, in order.
pub type ResultSets = Vec<Vec<MySqlRow>>;

/// Dropped at any point, even while it begins, it is rolled back before its connection is reused.
pub struct Transaction {
    /// `None` once the transaction has ended.
    connection: Option<PoolConnection<MySql>>,
    has_begun: bool,
}

impl Transaction {
    pub async fn begin(pool: &MySqlPool) -> Result<Self> {
        let mut transaction = Self::begin_deferred(pool).await?;
        transaction.run_script("").await?;
        Ok(transaction)
    }

    /// Sends nothing: `BEGIN` goes with the first script, which must precede any other use of the connection.
    pub async fn begin_deferred(pool: &MySqlPool) -> Result<Self> {
        Ok(Self { connection: Some(pool.acquire().await?), has_begun: false })
    }

    /// Runs statements, each ending in a semicolon, in one round trip. MySQL stops at the first that fails.
    pub async fn run_script(&mut self, script: &str) -> sqlx::Result<ResultSets> {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        let (prefix, prefix_count) = if has_begun { ("", 0) } else { (BEGIN, BEGIN_STATEMENT_COUNT) };
        let mut steps = sqlx::raw_sql(AssertSqlSafe([prefix, script].concat())).fetch_many(&mut **self);
        let (mut result_sets, mut rows) = (Vec::new(), Vec::new());
        while let Some(step) = steps.try_next().await? {
            match step {
                Either::Left(_) => result_sets.push(std::mem::take(&mut rows)),
                Either::Right(row) => rows.push(row),
            }
        }
        Ok(result_sets.split_off(prefix_count))
    }

    pub async fn commit(mut self) -> Result<()> {
        Ok(self.commit_script(String::new()).await?)
    }

    /// Runs `script` and commits, in one round trip. On success the transaction must not be used again.
    pub async fn commit_script(&mut self, script: String) -> sqlx::Result<()> {
        self.run_script(&(script + COMMIT)).await?;
        self.connection.take();
        Ok(())
    }

    /// Unlike dropping, this returns only when the locks are released.
    pub async fn rollback(mut self) -> Result<()> {
        self.run_script(ROLLBACK).await?;
        self.connection.take();
        Ok(())
    }
}

impl Deref for Transaction {
    type Target = MySqlConnection;

    fn deref(&self) -> &MySqlConnection {
        self.connection.as_ref().expect("the transaction has not ended")
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut MySqlConnection {
        self.connection.as_mut().expect("the transaction has not ended")
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        tokio::spawn(async move {
            let rollback = sqlx::raw_sql(ROLLBACK).execute(&mut *connection);
            if !matches!(tokio::time::timeout(ROLLBACK_TIMEOUT, rollback).await, Ok(Ok(_))) {
                drop(connection.detach());
            }
        });
    }
}
