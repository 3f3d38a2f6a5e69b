//! The state that all parts share: a MySQL server and the tokens of signed-in shoppers.

use std::{cell::Cell, path::PathBuf};

use anyhow::Result;
use doorbuster::local_servers::MySql;
use jiff::{SignedDuration, Timestamp};
use sqlx::MySqlPool;
use tempfile::TempDir;

use crate::{options::Options, report::format_count, shop::ShopInstance};

/// With fewer shoppers, a run of rejections would reach the per-shopper rate limit.
const MIN_SHOPPERS: usize = 10_000;

/// Fields are dropped in declaration order, so MySQL stops before its directory is deleted.
pub struct BenchEnvironment {
    pub options: Options,
    /// `tokens[n]` belongs to `shopper{n}@example.com`.
    pub tokens: Vec<String>,
    /// Connected to the database `bench`, which holds `shoppers` for each shop to copy and `numbers` from 0 to 999.
    pub pool: MySqlPool,
    pub mysql: MySql,
    last_id: Cell<usize>,
    directory: TempDir,
}

pub fn offset_from_now(seconds: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_secs(seconds)
}

impl BenchEnvironment {
    pub async fn start(options: Options, shopper_count: usize) -> Result<Self> {
        let shopper_count = shopper_count.max(MIN_SHOPPERS);
        eprintln!("Starting MySQL and signing in {} shoppers", format_count(shopper_count));
        // On the project's disk, because the system's temporary directory may be a tmpfs, where fsync is free.
        std::fs::create_dir_all(env!("CARGO_TARGET_TMPDIR"))?;
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let mysql = MySql::start(&directory.path().join("mysql"))?;
        execute_sql(&MySqlPool::connect(&mysql.url("")).await?, "CREATE DATABASE bench").await?;
        let pool = MySqlPool::connect(&mysql.url("bench")).await?;
        let numbers: Vec<String> = (0..1000).map(|number| format!("({number})")).collect();
        execute_sql(&pool, "CREATE TABLE numbers (n BIGINT PRIMARY KEY)").await?;
        execute_sql(&pool, &format!("INSERT INTO numbers VALUES {}", numbers.join(","))).await?;

        let mut environment = Self { options, tokens: Vec::new(), pool, mysql, last_id: Cell::new(0), directory };
        let shop = ShopInstance::start(&environment, 0).await?;
        let tokens = shop.create_shopper_tokens(shopper_count).await?;
        shop.execute_sql("RENAME TABLE shoppers TO bench.shoppers; CREATE TABLE shoppers LIKE bench.shoppers").await?;
        shop.audit_and_stop().await?;
        environment.tokens = tokens;
        Ok(environment)
    }

    pub async fn describe(&self) -> Result<String> {
        let version: String = sqlx::query_scalar("SELECT VERSION()").fetch_one(&self.pool).await?;
        let Options { rounds, scale, .. } = self.options;
        Ok(format!(
            "Cores: {}. MySQL: {version}. Rounds: {rounds}. Maximum run duration: {:?}. Scale: {scale}.",
            std::thread::available_parallelism()?,
            self.options.get_run_duration()
        ))
    }

    pub fn allocate_id(&self) -> usize {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub fn create_directory(&self, prefix: &str) -> Result<PathBuf> {
        let directory = self.directory.path().join(format!("{prefix}-{}", self.allocate_id()));
        std::fs::create_dir(&directory)?;
        Ok(directory)
    }
}

pub async fn execute_sql(pool: &MySqlPool, statements: &str) -> Result<()> {
    Ok(sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).execute(pool).await.map(drop)?)
}

/// Builds a derived table whose column `n` ascends from 1 to `row_count`, so that rows inserted from it fill InnoDB
/// pages as the shop's own inserts do.
pub fn build_sequence_sql(row_count: usize) -> String {
    let (numbers, thousands) = ("bench.numbers", row_count.div_ceil(1000));
    format!(
        "(SELECT high.n * 1000000 + middle.n * 1000 + low.n + 1 AS n \
          FROM {numbers} AS high STRAIGHT_JOIN {numbers} AS middle STRAIGHT_JOIN {numbers} AS low \
          WHERE high.n <= {row_count} DIV 1000000 AND middle.n < {thousands} \
              AND high.n * 1000000 + middle.n * 1000 + low.n < {row_count} \
          ORDER BY 1 LIMIT {row_count}) AS sequence_rows"
    )
}
