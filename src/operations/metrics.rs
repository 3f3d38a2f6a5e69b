//! Prometheus metrics.

use std::{
    sync::{Arc, atomic::AtomicI64},
    time::Duration,
};

use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use sqlx::FromRow;

use super::traffic::Traffic;
use crate::{
    infra::{
        database::Database,
        error::{Error, Result},
        redis::Redis,
    },
    inventory::Inventory,
};

pub const METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const QUERY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Metrics {
    pub database: Arc<Database>,
    pub redis: Arc<Redis>,
    pub inventory: Arc<Inventory>,
    pub traffic: Arc<Traffic>,
}

#[derive(FromRow)]
struct JobCounts {
    due_count: i64,
    failing_count: i64,
}

impl Metrics {
    /// Encodes the current values as `METRICS_CONTENT_TYPE`. The job counts are omitted while MySQL is unavailable.
    pub async fn encode(&self) -> Result<String> {
        let (statistics, mut registry) = (self.inventory.statistics(), Registry::with_prefix("doorbuster"));
        registry.register(
            "answers",
            "Responses to reservations and waitlist entries",
            self.traffic.response_totals.clone(),
        );
        registry.register("batch_size", "Commands per inventory transaction", statistics.batch_size.clone());
        registry.register("batch_seconds", "Duration of an inventory transaction", statistics.batch_seconds.clone());
        let mut register_gauge = |name: &str, help: &str, value: i64| {
            let gauge = Gauge::<i64, AtomicI64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        };
        register_gauge("mysql_up", "Whether MySQL is available", self.database.check_available().is_ok().into());
        register_gauge("redis_up", "Whether Redis is available", self.redis.is_connected().into());
        register_gauge("watchers", "Open live streams", self.traffic.count_watchers() as i64);
        if let Ok(JobCounts { due_count, failing_count }) = self.count_jobs().await {
            register_gauge("outbox_due", "Jobs that are due, in the whole shop", due_count);
            register_gauge(
                "outbox_failing",
                "Jobs that have failed and will be retried, in the whole shop",
                failing_count,
            );
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }

    async fn count_jobs(&self) -> Result<JobCounts> {
        let query = sqlx::query_as(
            "SELECT (SELECT COUNT(*) FROM outbox WHERE due_at <= ?) AS due_count, \
             (SELECT COUNT(*) FROM outbox WHERE failures > 0) AS failing_count",
        )
        .bind(self.database.now());
        Ok(tokio::time::timeout(QUERY_TIMEOUT, query.fetch_one(self.database.pool()?)).await??)
    }
}
