//! Reference flash-sale designs, each implemented in its conventional form, behind the same interface as Doorbuster.
//!
//! The reference designs do not verify tokens and have no sale window, idempotency key, variant or hold. All of these
//! omissions favour them.

mod mysql_store;
mod nginx;
mod redis_store;
mod server;
mod static_response;

use anyhow::{Result, ensure};
use redis::AsyncTypedCommands;
use serde_json::json;

pub use self::{
    server::{ServerConfig, serve},
    static_response::StaticResponse,
};
use crate::{
    environment::build_sequence_sql,
    options::Design,
    process::Process,
    requests::{Endpoint, Sale},
    shop::ShopInstance,
};

impl Design {
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Lock => "In-process mutex",
            Self::List => "Redis list of units, with MULTI",
            Self::Watch => "Redis WATCH, no retry",
            Self::Nginx => "One Lua call, on nginx + Lua",
            Self::Cas => "Compare-and-swap loop, on MySQL",
            Self::LuaInsert => "One Lua call, then one INSERT",
            Self::SkipLocked => "One row per unit, SKIP LOCKED",
            Self::Function => "Doorbuster, server function",
            Self::Api => "Doorbuster, JSON API",
            Self::NoOp => "No-op handler",
        }
    }

    pub fn is_doorbuster(self) -> bool {
        matches!(self, Self::Function | Self::Api)
    }

    /// Whether a reservation is committed to disk before it is confirmed.
    pub fn is_durable(self) -> bool {
        !matches!(self, Self::List | Self::Watch | Self::Nginx | Self::NoOp)
    }

    pub fn get_endpoint(self) -> Endpoint {
        if self == Self::Function { Endpoint::ServerFunction } else { Endpoint::Api }
    }

    /// Starts a process of this design on the shop's database and Redis.
    pub async fn start_process(self, shop: &ShopInstance<'_>) -> Result<Process> {
        match self {
            Self::Function | Self::Api => shop.start_process(&[]).await,
            Self::Nginx => nginx::start_nginx(shop),
            Self::NoOp => ServerConfig::Static(StaticResponse::sold_out()).start_process(shop.environment),
            design => {
                shop.execute_sql(include_str!("tables.sql")).await?;
                let (mysql_url, redis_url) = (shop.environment.mysql.url(&shop.database_name), shop.redis.url());
                ServerConfig::Reference { design, mysql_url, redis_url }.start_process(shop.environment)
            }
        }
    }

    /// Creates an open sale with `stock` units in this design's storage.
    pub async fn create_sale(self, shop: &ShopInstance<'_>, stock: usize) -> Result<Sale> {
        let (id, mut redis) = (shop.environment.allocate_id(), shop.connect_redis().await?);
        match self {
            Self::Function | Self::Api => return shop.create_sale(stock, json!({})).await,
            Self::Lock | Self::Cas => {
                shop.execute_sql(&format!("INSERT INTO reference_stock VALUES ({id}, {stock}, 0)")).await?
            }
            Self::SkipLocked => {
                let sequence = build_sequence_sql(stock);
                shop.execute_sql(&format!("INSERT INTO reference_units SELECT {id}, n FROM {sequence}")).await?
            }
            Self::Watch | Self::Nginx | Self::LuaInsert => redis.set(format!("stock:{id}"), stock).await?,
            Self::List => {
                for units in (0..stock).collect::<Vec<usize>>().chunks(10_000) {
                    redis.rpush(format!("units:{id}"), units).await?;
                }
            }
            Self::NoOp => {}
        }
        Ok(Sale { id: id.to_string(), variant_id: "1".to_owned() })
    }

    pub async fn count_orders(self, shop: &ShopInstance<'_>, sale: &Sale) -> Result<usize> {
        let (id, mut redis) = (&sale.id, shop.connect_redis().await?);
        match self {
            Self::Function | Self::Api => shop.count_orders(sale).await,
            Self::Lock | Self::Cas | Self::LuaInsert | Self::SkipLocked => {
                shop.query_count(&format!("SELECT COUNT(*) FROM reference_orders WHERE sale_id = {id}")).await
            }
            Self::Watch | Self::Nginx => Ok(redis.scard(format!("shoppers:{id}")).await?),
            Self::List => Ok(redis.hlen(format!("orders:{id}")).await?),
            Self::NoOp => Ok(0),
        }
    }

    /// Fails unless this design has stored exactly `expected_count` orders for `sale`.
    pub async fn verify_order_count(self, shop: &ShopInstance<'_>, sale: &Sale, expected_count: usize) -> Result<()> {
        let (stored_count, label) = (self.count_orders(shop, sale).await?, self.get_label());
        ensure!(stored_count == expected_count, "{label}: {stored_count} orders are stored, expected {expected_count}");
        Ok(())
    }
}
