//! The connection to Redis. While it is down, calls fail at once and a background task reconnects.

mod address;

use std::{
    sync::{Arc, LazyLock, Weak},
    time::Duration,
};

use anyhow::{Context, Result};
use doorbuster_domain::time::Timestamp;
use parking_lot::RwLock;
use redis::{
    Client, ConnectionAddr, FromRedisValue, Script, ScriptInvocation, TlsMode,
    aio::MultiplexedConnection,
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
    sentinel::{Sentinel, SentinelNodeConnectionInfo},
};
use tokio::time::timeout;

use self::address::{RedisAddress, build_tcp_settings};

const CALL_TIMEOUT: Duration = Duration::from_millis(500);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);

static READ_CLOCK: LazyLock<Script> = LazyLock::new(|| Script::new("return redis.call('TIME')"));

#[derive(Clone)]
enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

pub struct Redis {
    address: RedisAddress,
    connection: RwLock<Option<Connection>>,
}

impl Redis {
    pub async fn open(url: &str) -> Result<Arc<Self>> {
        let address = RedisAddress::parse(url).context(
            "REDIS_URL should look like redis://:PASSWORD@HOST:6379, redis+cluster://:PASSWORD@HOST:6379,HOST:6379 or \
             redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/NAME, with rediss for TLS",
        )?;
        let redis_client = Arc::new(Self { address, connection: RwLock::new(None) });
        if let Err(error) = redis_client.reconnect().await {
            tracing::warn!(%error, "cannot use Redis, so sales go straight to MySQL; check REDIS_URL and that it is running");
        }
        tokio::spawn(Self::reconnect_forever(Arc::downgrade(&redis_client)));
        Ok(redis_client)
    }

    async fn reconnect(&self) -> Result<()> {
        let connection = timeout(CONNECT_TIMEOUT, self.connect()).await??;
        *self.connection.write() = Some(connection);
        Ok(())
    }

    async fn connect(&self) -> Result<Connection> {
        let client = match &self.address {
            RedisAddress::Server(server) => Client::open(server.clone())?,
            RedisAddress::Cluster(nodes) => {
                let cluster = ClusterClient::builder(nodes.clone()).tcp_settings(build_tcp_settings()).build()?;
                return Ok(Connection::Cluster(cluster.get_async_connection().await?));
            }
            // The sentinels are queried on every reconnection, which follows a failover.
            RedisAddress::Sentinel { sentinels, name, master } => {
                let mut node_info = SentinelNodeConnectionInfo::default()
                    .set_redis_connection_info(master.redis_settings().clone())
                    .set_tcp_settings(build_tcp_settings());
                if matches!(master.addr(), ConnectionAddr::TcpTls { .. }) {
                    node_info = node_info.set_tls_mode(TlsMode::Secure);
                }
                Sentinel::build(sentinels.clone())?.async_master_for(name, Some(&node_info)).await?
            }
        };
        let mut connection = client.get_multiplexed_async_connection().await?;
        redis::cmd("PING").exec_async(&mut connection).await?;
        Ok(Connection::Single(connection))
    }

    async fn reconnect_forever(redis_client: Weak<Self>) {
        while let Some(redis_client) = redis_client.upgrade() {
            if !redis_client.is_connected() && redis_client.reconnect().await.is_ok() {
                tracing::info!("Redis is answering again");
            }
            tokio::time::sleep(RECONNECT_INTERVAL).await;
        }
    }

    /// Returns Redis's time, or `None` if it does not answer.
    pub async fn read_clock(&self) -> Option<Timestamp> {
        // A cluster needs a key to route the script.
        let (seconds, microseconds): (i64, i64) = self.run_script(&READ_CLOCK.key("doorbuster:clock")).await?;
        Some(Timestamp(seconds * 1000 + microseconds / 1000))
    }

    pub fn is_connected(&self) -> bool {
        self.connection.read().is_some()
    }

    /// `None` means that the script may or may not have run.
    pub async fn run_script<Reply: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Option<Reply> {
        let connection = self.connection.read().clone()?;
        let call = async {
            match connection {
                Connection::Single(mut connection) => script.invoke_async(&mut connection).await,
                Connection::Cluster(mut connection) => script.invoke_async(&mut connection).await,
            }
        };
        let error = match timeout(CALL_TIMEOUT, call).await {
            Ok(Ok(reply)) => return Some(reply),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        // redis-rs keeps a connection that timed out or now leads to a replica, so any failure reconnects.
        if self.connection.write().take().is_some() {
            tracing::warn!(error, "Redis failed, so sales go straight to MySQL until it is back");
        }
        None
    }
}
