//! MySQL: connections, the shop's clock, and health checks.

mod clock;
mod migrate;
mod pools;
mod query;
mod transaction;

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
    time::Duration,
};

use anyhow::Context;
use doorbuster_domain::time::Timestamp;
use parking_lot::RwLock;
use sqlx::{Connection, MySqlConnection, MySqlPool, mysql::MySqlConnectOptions};

use self::{clock::Clock, pools::Pools};
pub use self::{query::push_in_list, transaction::Transaction};
use super::{
    config::DatabaseConfig,
    error::{Error, Result},
};

/// Expands to an SQL expression for MySQL's current `Timestamp`, for use in `concat!`.
macro_rules! sql_now {
    () => {
        "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)"
    };
}

/// Expands to an SQL expression for the name of a lock that one serving process holds. The audit uses it to tell
/// whether holds should be expiring.
macro_rules! sql_serving_lock {
    () => {
        "CONCAT('serving ', SHA2(DATABASE(), 224))"
    };
}

pub(crate) use {sql_now, sql_serving_lock};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_millis(1500);

/// Returns no row on a read-only server. The parameter says whether to acquire the serving lock if it is free.
const READ_CLOCK: &str = concat!(
    "SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED), IF(? AND IS_FREE_LOCK(",
    sql_serving_lock!(),
    "), GET_LOCK(",
    sql_serving_lock!(),
    ", 0), 0) FROM DUAL WHERE CAST(@@read_only AS CHAR) IN ('0', 'OFF')"
);

pub struct Database {
    options: MySqlConnectOptions,
    pools: RwLock<&'static Pools>,
    /// Outside the pools, which wait indefinitely on a connection that has stopped responding.
    health_connection: tokio::sync::Mutex<Option<MySqlConnection>>,
    is_available: AtomicBool,
    outage_count: AtomicU64,
    clock: Clock,
}

impl Database {
    /// Connects, and applies the migrations that are missing.
    pub async fn open(config: &DatabaseConfig) -> anyhow::Result<Self> {
        // sqlx treats a URL of any scheme as MySQL.
        let url = Some(&config.database_url).filter(|url| url.starts_with("mysql://") || url.starts_with("mariadb://"));
        let options: MySqlConnectOptions = url
            .and_then(|url| url.parse().ok())
            .context("DATABASE_URL should look like mysql://USER:PASSWORD@HOST:3306/DATABASE")?;
        anyhow::ensure!(options.get_database().is_some(), "DATABASE_URL names no database; end it with /DATABASE");
        let server = format!("{}:{}", options.get_host(), options.get_port());
        let mut connection = tokio::time::timeout(CONNECT_TIMEOUT, MySqlConnection::connect_with(&options))
            .await
            .unwrap_or(Err(sqlx::Error::PoolTimedOut))
            .map_err(|error| {
                anyhow::anyhow!("cannot use MySQL at {server}; check DATABASE_URL and that it is running: {error}")
            })?;
        migrate::run_migrations(&mut connection).await?;
        connection.close().await?;
        let database = Self {
            pools: RwLock::new(Pools::open(&options)),
            health_connection: tokio::sync::Mutex::new(None),
            options,
            is_available: AtomicBool::new(true),
            outage_count: AtomicU64::new(0),
            clock: Clock::new(),
        };
        // The first reading includes the time to prepare the statement, and the second tightens the estimate.
        for _ in 0..2 {
            database.read_clock(false).await.context("MySQL is read-only; point DATABASE_URL at the primary")?;
        }
        Ok(database)
    }

    /// Returns the general pool. Fails at once with `Busy` while MySQL is known to be unavailable.
    pub fn pool(&self) -> Result<&'static MySqlPool> {
        Ok(&self.get_pools()?.general)
    }

    /// Returns the pool for transactions that lock sales, and for the reads that confirm rejections.
    pub fn inventory_pool(&self) -> Result<&'static MySqlPool> {
        Ok(&self.get_pools()?.inventory)
    }

    fn get_pools(&self) -> Result<&'static Pools> {
        self.check_available().map(|()| *self.pools.read())
    }

    pub async fn begin(&self) -> Result<Transaction> {
        Transaction::begin(self.pool()?).await
    }

    /// Fails with `Busy` if the last health check failed.
    pub fn check_available(&self) -> Result<()> {
        if self.is_available.load(Ordering::Relaxed) { Ok(()) } else { Err(Error::Busy) }
    }

    /// Counts failed health checks. The server that answers after one may have lost commits.
    pub fn get_outage_count(&self) -> u64 {
        self.outage_count.load(Ordering::Relaxed)
    }

    /// Returns the estimate of MySQL's time.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Checks that MySQL answers and is writable, and synchronizes the clock. A serving process calls this periodically.
    pub async fn check_health(&self) -> Result<()> {
        let result =
            tokio::time::timeout(HEALTH_CHECK_TIMEOUT, self.read_clock(true)).await.unwrap_or(Err(Error::Busy));
        self.outage_count.fetch_add(result.is_err().into(), Ordering::Relaxed);
        match (self.is_available.swap(result.is_ok(), Ordering::Relaxed), result.is_ok()) {
            (true, false) => tracing::warn!("MySQL is not answering: pages stay up, and buyers are told to try again"),
            (false, true) => {
                // The old connections may never respond, or may lead to a server that is now a replica.
                tokio::spawn(std::mem::replace(&mut *self.pools.write(), Pools::open(&self.options)).close());
                tracing::info!("MySQL is answering again");
            }
            _ => {}
        }
        result
    }

    async fn read_clock(&self, is_serving: bool) -> Result<()> {
        let mut idle_connection = self.health_connection.lock().await;
        // Taken out, so that a failure or a timeout discards it.
        let mut connection = match idle_connection.take() {
            Some(connection) => connection,
            None => MySqlConnection::connect_with(&self.options).await?,
        };
        let sent_us = self.clock.get_elapsed_us();
        let reading_us: Option<i64> =
            sqlx::query_scalar(READ_CLOCK).bind(is_serving).fetch_optional(&mut connection).await?;
        self.clock.record_reading(sent_us, reading_us.ok_or(Error::Busy)?, self.clock.get_elapsed_us());
        *idle_connection = Some(connection);
        Ok(())
    }

    /// Returns the random value stored under `name`, and generates it on first use.
    pub async fn load_secret(&self, name: &str) -> Result<Vec<u8>> {
        sqlx::query("INSERT INTO secrets (name, secret) VALUES (?, ?) ON DUPLICATE KEY UPDATE name = name")
            .bind(name)
            .bind(rand::random::<[u8; 32]>().as_slice())
            .execute(self.pool()?)
            .await?;
        Ok(sqlx::query_scalar("SELECT secret FROM secrets WHERE name = ?").bind(name).fetch_one(self.pool()?).await?)
    }

    pub async fn close(&self) {
        let pools = *self.pools.read();
        pools.close().await;
    }
}
