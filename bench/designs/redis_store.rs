//! The reference designs that store stock in Redis. Each `reserve_*` method returns true if it reserved a unit.

use anyhow::Result;
use redis::{
    AsyncConnectionConfig, AsyncTypedCommands, Client, IntoConnectionInfo, RedisResult, Script,
    aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use tokio::sync::{RwLock, Semaphore};

pub const RESERVE_SCRIPT: &str = include_str!("reserve.lua");

pub struct RedisStore {
    client: Client,
    script: Script,
    /// Shared by all requests, so their commands are pipelined.
    shared_connection: RwLock<Option<MultiplexedConnection>>,
    /// WATCH needs a dedicated connection, which comes from this pool.
    idle_connections: parking_lot::Mutex<Vec<MultiplexedConnection>>,
    watch_permits: Semaphore,
}

impl RedisStore {
    pub fn new(url: &str, max_watch_connections: u32) -> Result<Self> {
        Ok(Self {
            client: Client::open(
                url.into_connection_info()?.set_tcp_settings(TcpSettings::default().set_nodelay(true)),
            )?,
            script: Script::new(RESERVE_SCRIPT),
            shared_connection: RwLock::default(),
            idle_connections: parking_lot::Mutex::default(),
            watch_permits: Semaphore::new(max_watch_connections as usize),
        })
    }

    pub async fn reserve_from_list(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        self.with_shared_connection(|mut redis| async move {
            let shoppers_key = format!("shoppers:{sale_id}");
            if redis.sismember(&shoppers_key, shopper_id).await? {
                return Ok(false);
            }
            let unit: Option<i64> = redis.lpop(format!("units:{sale_id}"), None).await?;
            let Some(unit) = unit else { return Ok(false) };
            let mut multi = redis::pipe();
            multi.atomic().sadd(&shoppers_key, shopper_id).hset(format!("orders:{sale_id}"), unit, shopper_id);
            multi.exec_async(&mut redis).await.map(|()| true)
        })
        .await
    }

    /// Does not retry: a request that conflicts with another is rejected even if stock remains.
    pub async fn reserve_with_watch(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        let _permit = self.watch_permits.acquire().await?;
        let pooled = self.idle_connections.lock().pop();
        let mut redis = if let Some(connection) = pooled { connection } else { self.connect().await? };
        let (stock_key, shoppers_key) = (format!("stock:{sale_id}"), format!("shoppers:{sale_id}"));
        let mut watch = redis::pipe();
        watch
            .cmd("UNWATCH")
            .ignore()
            .cmd("WATCH")
            .arg(&stock_key)
            .ignore()
            .get(&stock_key)
            .sismember(&shoppers_key, shopper_id);
        let (units, has_order): (Option<i64>, bool) = watch.query_async(&mut redis).await?;
        let is_reserved = units > Some(0) && !has_order && {
            let mut multi = redis::pipe();
            multi.atomic().decr(&stock_key, 1).sadd(&shoppers_key, shopper_id);
            multi.query_async::<Option<(i64, i64)>>(&mut redis).await?.is_some()
        };
        self.idle_connections.lock().push(redis);
        Ok(is_reserved)
    }

    pub async fn reserve_with_script(&self, sale_id: i64, shopper_id: i64) -> Result<bool> {
        let mut call = self.script.key(format!("stock:{sale_id}"));
        call.key(format!("shoppers:{sale_id}")).arg(shopper_id);
        self.with_shared_connection(|mut redis| async move { call.invoke_async(&mut redis).await }).await
    }

    /// Discards the shared connection after an error, so that the next request reconnects.
    async fn with_shared_connection<Operation>(
        &self,
        operation: impl FnOnce(MultiplexedConnection) -> Operation,
    ) -> Result<bool>
    where
        Operation: Future<Output = RedisResult<bool>>,
    {
        let existing = self.shared_connection.read().await.clone();
        let redis = match existing {
            Some(redis) => redis,
            None => match &mut *self.shared_connection.write().await {
                Some(redis) => redis.clone(),
                vacant => vacant.insert(self.connect().await?).clone(),
            },
        };
        let is_reserved = operation(redis).await;
        if is_reserved.is_err() {
            self.shared_connection.write().await.take();
        }
        Ok(is_reserved?)
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new().set_response_timeout(None).set_connection_timeout(None);
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }
}
