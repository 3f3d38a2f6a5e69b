//! Connections to MySQL. Their number is capped, however many callers wait.

use std::time::Duration;

use sqlx::{
    Connection, Executor, MySqlPool,
    mysql::{MySqlConnectOptions, MySqlPoolOptions},
};

const PING_TIMEOUT: Duration = Duration::from_secs(1);

/// Separate, so that one kind of work cannot exhaust the connections of the other.
pub struct Pools {
    pub general: MySqlPool,
    pub inventory: MySqlPool,
}

impl Pools {
    /// Leaks them: they are replaced only after an outage, and a closed pool holds almost no memory.
    pub fn open(options: &MySqlConnectOptions) -> &'static Self {
        Box::leak(Box::new(Self { general: create_pool(options, 12), inventory: create_pool(options, 16) }))
    }

    pub async fn close(&self) {
        tokio::join!(self.general.close(), self.inventory.close());
    }
}

fn create_pool(options: &MySqlConnectOptions, max_connections: u32) -> MySqlPool {
    const SESSION: &str =
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET SESSION innodb_lock_wait_timeout = 3";
    MySqlPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(Duration::from_secs(3))
        .after_connect(|connection, _| Box::pin(async move { connection.execute(SESSION).await.map(drop) }))
        // A connection in steady use needs no ping before each batch.
        .test_before_acquire(false)
        .before_acquire(|connection, metadata| {
            Box::pin(async move {
                if metadata.idle_for > Duration::from_millis(200) {
                    let ping = tokio::time::timeout(PING_TIMEOUT, connection.ping());
                    ping.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
                }
                Ok(true)
            })
        })
        .connect_lazy_with(options.clone())
}
