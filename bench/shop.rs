//! A Doorbuster process with its own database and Redis, so that no measurement inherits another's orders, jobs or memory.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use doorbuster::local_servers::{Redis, free_port};
use redis::aio::MultiplexedConnection;
use reqwest::{Method, redirect::Policy};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, MySqlPool};

use crate::{
    connection::Connection,
    environment::{BenchEnvironment, execute_sql, offset_from_now},
    process::Process,
    requests::Sale,
};

/// Every shop signs tokens with this secret, so one set of tokens is valid in all of them.
const SECRET: &str = "a secret for loopback and this benchmark only";
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);
const TOKENS_PER_REQUEST: usize = 1000;
/// More stock than any run can reserve.
pub const UNLIMITED_STOCK: usize = 10_000_000;

/// Fields are dropped in declaration order, so the process stops before its Redis.
pub struct ShopInstance<'a> {
    pub process: Process,
    pub redis: Redis,
    redis_directory: PathBuf,
    pub environment: &'a BenchEnvironment,
    binary: &'a Path,
    pub client: reqwest::Client,
    pub database_name: String,
    pub pool: MySqlPool,
    api_key: String,
}

impl<'a> ShopInstance<'a> {
    /// Starts `--binary` with all of the environment's shoppers and no sales.
    pub async fn start_with_all_shoppers(environment: &'a BenchEnvironment) -> Result<Self> {
        Self::start(environment, environment.tokens.len()).await
    }

    /// Starts `--binary` with at least the first `shopper_count` of the environment's shoppers and no sales.
    pub async fn start(environment: &'a BenchEnvironment, shopper_count: usize) -> Result<Self> {
        Self::start_binary(environment, &environment.options.binary, shopper_count, &[]).await
    }

    /// Like `start`, but runs `binary` with the additional `flags`.
    pub async fn start_binary(
        environment: &'a BenchEnvironment,
        binary: &'a Path,
        shopper_count: usize,
        flags: &[&str],
    ) -> Result<Self> {
        let database_name = format!("shop{}", environment.allocate_id());
        execute_sql(&environment.pool, &format!("CREATE DATABASE {database_name}")).await?;
        let redis_directory = environment.create_directory("redis")?;
        let redis = Redis::start(&redis_directory)?;
        let mut shop = Self {
            process: spawn_server(environment, binary, &database_name, &redis, flags)?,
            pool: MySqlPool::connect(&environment.mysql.url(&database_name)).await?,
            client: reqwest::Client::builder().no_proxy().cookie_store(true).redirect(Policy::none()).build()?,
            api_key: String::new(),
            redis,
            redis_directory,
            database_name,
            environment,
            binary,
        };
        shop.wait_until_ready(shop.process.get_port()).await?;
        shop.api_key = shop.run_command(&["api-key", "create", "benchmark"])?;
        if shopper_count > 0 {
            // Shopper ids follow the order of the tokens between requests, but not within one request.
            let max_id = shopper_count.next_multiple_of(TOKENS_PER_REQUEST);
            shop.execute_sql(&format!("INSERT INTO shoppers SELECT * FROM bench.shoppers WHERE id <= {max_id}"))
                .await?;
        }
        Ok(shop)
    }

    /// Runs `doorbuster audit`, stops the servers and drops the database. Fails if the audit reports a violation.
    pub async fn audit_and_stop(self) -> Result<()> {
        eprintln!("{}", self.run_command(&["audit"])?);
        let (environment, database_name) = (self.environment, self.database_name.clone());
        self.pool.close().await;
        drop(self);
        execute_sql(&environment.pool, &format!("DROP DATABASE {database_name}")).await
    }

    /// Starts another process on the same database and Redis.
    pub async fn start_process(&self, flags: &[&str]) -> Result<Process> {
        let process = spawn_server(self.environment, self.binary, &self.database_name, &self.redis, flags)?;
        self.wait_until_ready(process.get_port()).await?;
        Ok(process)
    }

    /// Waits until the process on `port` is connected to both MySQL and Redis.
    pub async fn wait_until_ready(&self, port: u16) -> Result<()> {
        let url = format!("http://127.0.0.1:{port}/readyz");
        let is_ready = async || Ok(self.client.get(&url).send().await?.text().await? == "ready");
        wait_until(&format!("{url} returns \"ready\""), is_ready).await
    }

    /// Kills Redis with SIGKILL and restarts it from its last snapshot.
    pub async fn crash_redis(&mut self) -> Result<()> {
        let pid: u32 = std::fs::read_to_string(self.redis_directory.join("server.pid"))?.trim().parse()?;
        let status = Command::new("sh").args(["-c", &format!("kill -s KILL {pid}")]).status()?;
        ensure!(status.success(), "cannot kill Redis, pid={pid}");
        let port = self.redis.daemon.port;
        wait_until("Redis refuses connections", async || Ok(Connection::open(port).await.is_err())).await?;
        self.redis = Redis::start_on(&self.redis_directory, port, "")?;
        Ok(())
    }

    /// Runs a `doorbuster` subcommand on this shop's database and returns its standard output.
    pub fn run_command(&self, arguments: &[&str]) -> Result<String> {
        let database_url = self.environment.mysql.url(&self.database_name);
        let output = Command::new(self.binary).args(arguments).env("DATABASE_URL", database_url).output()?;
        let stdout = String::from_utf8(output.stdout)?;
        ensure!(output.status.success(), "{arguments:?} failed: {stdout}{}", String::from_utf8_lossy(&output.stderr));
        Ok(stdout.trim().to_owned())
    }

    pub fn build_url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.process.get_port())
    }

    /// Sends a request to `/api/v1{path}` with the API key.
    pub async fn call_api(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let request = self.client.request(method, self.build_url(&format!("/api/v1{path}")));
        let response = request.bearer_auth(&self.api_key).json(&body).send().await?;
        let status = response.status();
        ensure!(status.is_success(), "{path} returned {status}: {}", response.text().await?);
        Ok(response.json().await?)
    }

    pub async fn create_shopper_tokens(&self, shopper_count: usize) -> Result<Vec<String>> {
        let emails: Vec<String> = (0..shopper_count).map(|index| format!("shopper{index}@example.com")).collect();
        let mut tokens = Vec::new();
        for chunk in emails.chunks(TOKENS_PER_REQUEST) {
            let mut response = self.call_api(Method::POST, "/shopper-tokens", json!({ "emails": chunk })).await?;
            tokens.extend(serde_json::from_value::<Vec<String>>(response["tokens"].take())?);
        }
        Ok(tokens)
    }

    /// Creates an open sale with one variant. The fields of `overrides` replace the defaults.
    pub async fn create_sale(&self, stock: usize, overrides: Value) -> Result<Sale> {
        let mut body = json!({
            "name": "Trail Runner", "currency": "EUR", "published": true,
            "start_time": offset_from_now(-1), "end_time": offset_from_now(7200),
            "hold_seconds": 7200, "variants": [{ "price": 8900, "stock": stock }],
        });
        overrides.as_object().into_iter().flatten().for_each(|(field, value)| body[field] = value.clone());
        let sale = self.call_api(Method::POST, "/sales", body).await?;
        let read_id = |object: &Value| object["id"].as_str().map(str::to_owned).context("the created sale lacks an id");
        Ok(Sale { id: read_id(&sale)?, variant_id: read_id(&sale["variants"][0])? })
    }

    /// Creates an open sale that accepts test payments and requires a shipping address.
    pub async fn create_payable_sale(&self) -> Result<Sale> {
        self.create_sale(UNLIMITED_STOCK, json!({ "test_mode": true, "delivery": "ship" })).await
    }

    pub async fn connect_redis(&self) -> Result<MultiplexedConnection> {
        let config = redis::AsyncConnectionConfig::new().set_response_timeout(Some(WAIT_TIMEOUT));
        Ok(redis::Client::open(self.redis.url())?.get_multiplexed_async_connection_with_config(&config).await?)
    }

    pub async fn execute_sql(&self, statements: &str) -> Result<()> {
        execute_sql(&self.pool, statements).await
    }

    /// Runs a query that returns one integer.
    pub async fn query_count(&self, query: &str) -> Result<usize> {
        Ok(sqlx::query_scalar::<_, i64>(AssertSqlSafe(query)).fetch_one(&self.pool).await? as usize)
    }

    pub async fn count_orders(&self, sale: &Sale) -> Result<usize> {
        self.query_count(&format!("SELECT COUNT(*) FROM orders WHERE sale_id = {}", sale.id)).await
    }

    /// Fails unless `sale` has exactly `expected_count` stored orders.
    pub async fn verify_order_count(&self, sale: &Sale, expected_count: usize) -> Result<()> {
        let stored_count = self.count_orders(sale).await?;
        ensure!(
            stored_count == expected_count,
            "sale {} has {stored_count} orders, expected {expected_count}",
            sale.id
        );
        Ok(())
    }
}

fn spawn_server(
    environment: &BenchEnvironment,
    binary: &Path,
    database_name: &str,
    redis: &Redis,
    flags: &[&str],
) -> Result<Process> {
    let (port, database_url, redis_url) = (free_port()?, environment.mysql.url(database_name), redis.url());
    let address = format!("127.0.0.1:{port}");
    let required =
        ["serve", "--listen", &address, "--database-url", &database_url, "--redis-url", &redis_url, "--secret", SECRET];
    Process::start(binary, &[&required, flags].concat(), &environment.create_directory("app")?, port)
}

pub async fn wait_until(description: &str, condition: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let start_time = Instant::now();
    while !condition().await? {
        ensure!(start_time.elapsed() < WAIT_TIMEOUT, "timed out after {WAIT_TIMEOUT:?} waiting until {description}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
