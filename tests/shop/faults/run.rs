//! Runs one seed and checks its results.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use jiff::Timestamp;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::{sleep, timeout};

use super::{
    checker::{ViolationKind, Violations},
    environment::Environment,
    fault::Fault,
    history::{CallRecord, SaleSpec, now_ms},
    mysql_proxy::SqlRewrite,
    processes::{Balancer, PROCESS_COUNT, Process},
    sale_rows::SaleRows,
    workload::{Session, Workload},
};
use crate::support::{
    Client, Sale, json,
    redis_deployment::{RedisDeployment, Transport},
    test_app::{build_sale_body, run_sql},
    wait_for, wait_until,
};

/// More than the workload can buy.
pub const UNLIMITED_STOCK: i64 = 100_000;
pub const UNIT_PRICE: i64 = 8900;
const CLIENT_COUNT: usize = 20;
const MAX_SCARCE_STOCK: i64 = 8;
const LONG_SALE_MS: i64 = 600_000;

pub struct RunConfig {
    pub seed: u64,
    pub faults: Vec<Fault>,
    pub rewrite: Option<SqlRewrite>,
    /// The time after which unreleased units count as stranded.
    pub timeout: Duration,
}

pub struct RunResult {
    pub violations: Violations,
    pub calls: usize,
    pub indeterminate_call_count: usize,
    pub orders: usize,
    pub entries: usize,
    /// The longest time from the end of a fault to the next orders.
    pub max_recovery_time: Duration,
}

pub struct Run<'environment> {
    pub environment: &'environment mut Environment,
    pub processes: Vec<Process>,
    pub redis: RedisDeployment,
    pub workload: Arc<Workload>,
    pub rng: StdRng,
    violations: Violations,
}

/// Blocks while servers start, so the workload and the proxies need another runtime thread.
pub async fn run_seed(environment: &mut Environment, config: &RunConfig) -> RunResult {
    let mut run = Run::start(environment, config).await;
    let clients: Vec<_> =
        (0..CLIENT_COUNT).map(|_| tokio::spawn(run.workload.clone().run_client(run.rng.random()))).collect();
    wait_until("the first 25 orders", async || run.workload.count_reservations_since(0) >= 25).await;
    let mut max_recovery_time = Duration::ZERO;
    for fault in &config.faults {
        run.inject_fault(*fault).await;
        let ended = Instant::now();
        run.wait_until_selling(&format!("after {fault:?}")).await;
        max_recovery_time = max_recovery_time.max(ended.elapsed());
        for sale in &run.workload.sales {
            run.violations.check_invariants(sale, &run.read_rows(sale).await);
        }
    }
    run.workload.is_stopping.store(true, Relaxed);
    for client in timeout(super::RUN_TIMEOUT, join_all(clients)).await.expect("every shopper should get a response") {
        client.unwrap();
    }
    if timeout(config.timeout, run.wait_until_holds_end()).await.is_err() {
        run.violations.add(ViolationKind::Stranded, "holds outlive their deadline".to_owned());
    } else if timeout(config.timeout, run.buy_remaining_stock()).await.is_err() {
        run.violations.add(ViolationKind::Stranded, "free units cannot be bought".to_owned());
    }
    run.check_results(max_recovery_time).await
}

impl<'environment> Run<'environment> {
    async fn start(environment: &'environment mut Environment, config: &RunConfig) -> Self {
        let (mut rng, balancer, mut processes) = (StdRng::seed_from_u64(config.seed), Balancer::default(), Vec::new());
        let redis = RedisDeployment::start(Fault::get_topology_for(&config.faults), Transport::Plain).await;
        environment.wait_until_mysql_ready().await;
        for _ in 0..PROCESS_COUNT {
            processes.push(Process::new(environment, redis.url(), balancer.clone(), config.rewrite).await);
        }
        let accounts = environment.get_or_create_accounts(processes[0].client()).await;
        let merchant = processes[0].client().with_token(&accounts.merchant_key);
        let mut scarce = || [rng.random_range(2..=MAX_SCARCE_STOCK), rng.random_range(2..=MAX_SCARCE_STOCK)];
        let (rush_stock, draw_stock) = (scarce(), scarce());
        let sales = vec![
            create_sale(&merchant, "rush", &rush_stock, -60_000, LONG_SALE_MS).await,
            create_sale(&merchant, "rush", &[UNLIMITED_STOCK], -60_000, LONG_SALE_MS).await,
            // The draw, and the start and end of one sale, occur while faults are injected.
            create_sale(&merchant, "draw", &draw_stock, rng.random_range(500..3000), LONG_SALE_MS).await,
            create_sale(&merchant, "rush", &[UNLIMITED_STOCK], 1000, rng.random_range(3000..6000)).await,
        ];
        for process in &processes {
            let page = format!("/sales/{}", sales[0].id);
            wait_until("the sale page", async || process.client().get(&page).await.status == 200).await;
            wait_until("the sale on the home page", async || process.client().get("/").await.text.contains(&page))
                .await;
        }
        let workload = Workload::new(sales, accounts, balancer);
        Self { environment, processes, redis, workload, rng, violations: Violations::default() }
    }

    pub async fn wait_until_selling(&self, description: &str) {
        let since_ms = now_ms();
        wait_until(&format!("selling {description}"), async || self.workload.count_reservations_since(since_ms) >= 3)
            .await;
    }

    async fn read_rows(&self, sale: &SaleSpec) -> SaleRows {
        SaleRows::read(&self.environment.database_url, &sale.id).await
    }

    async fn wait_until_holds_end(&self) {
        for sale in &self.workload.sales {
            while self.read_rows(sale).await.orders.iter().any(|order| order.state == "held") {
                sleep(Duration::from_millis(300)).await;
            }
        }
    }

    /// Buys every unowned unit of the scarce variants, and a few units of the unlimited ones.
    async fn buy_remaining_stock(&mut self) {
        let workload = self.workload.clone();
        let (mut late_shoppers, mut purchases) = (workload.accounts.late_shoppers.iter(), Vec::new());
        for sale in workload.sales.iter().filter(|sale| sale.end_ms - sale.start_ms > LONG_SALE_MS / 2) {
            let rows = self.read_rows(sale).await;
            for (variant, stock) in &sale.variants {
                for _ in 0..(stock - rows.sum_quantity(variant, "paid")).min(MAX_SCARCE_STOCK) {
                    let session = Session::new(&workload, sale, late_shoppers.next().unwrap(), self.rng.random());
                    purchases.push(session.buy_and_pay(variant));
                }
            }
        }
        join_all(purchases).await;
    }

    async fn check_results(mut self, max_recovery_time: Duration) -> RunResult {
        for process in &mut self.processes {
            process.stop().await;
            process
                .read_logged_errors()
                .into_iter()
                .for_each(|error| self.violations.add(ViolationKind::WrongResponse, error));
        }
        let (history, mut orders, mut entries) = (self.workload.history.lock().clone(), 0, 0);
        for sale in &self.workload.sales {
            let rows = self.read_rows(sale).await;
            let calls: Vec<&CallRecord> = history.iter().filter(|call| call.sale == sale.id).collect();
            self.violations.check_history(sale, &rows, &calls);
            orders += rows.orders.len();
            entries += rows.entries.len();
        }
        // Keeps these sales out of the next seed's catalog.
        run_sql(&self.environment.database_url, "UPDATE sales SET published = FALSE").await;
        let indeterminate_call_count = history.iter().filter(|call| call.is_indeterminate()).count();
        RunResult {
            violations: self.violations,
            calls: history.len(),
            indeterminate_call_count,
            orders,
            entries,
            max_recovery_time,
        }
    }
}

async fn create_sale(merchant: &Client, mode: &str, stocks: &[i64], opens_in_ms: i64, ends_in_ms: i64) -> SaleSpec {
    let variant =
        |(size, stock): (usize, &i64)| json!({ "name": format!("Size {size}"), "price": UNIT_PRICE, "stock": stock });
    let (variants, limit): (Vec<_>, i64) = (stocks.iter().enumerate().map(variant).collect(), 2);
    // On a slow machine a short sale may end before it is created.
    wait_for("a sale", async || {
        let [start_ms, end_ms] = [opens_in_ms, ends_in_ms].map(|ms| now_ms() + ms);
        let [start_time, end_time] = [start_ms, end_ms].map(|ms| Timestamp::from_millisecond(ms).unwrap().to_string());
        let terms = json!({
            "mode": mode, "start_time": start_time, "end_time": end_time,
            "limit_per_shopper": limit, "hold_seconds": 2, "variants": variants,
            "test_mode": true, "delivery": "ship",
        });
        let response = Some(merchant.post("/api/v1/sales", build_sale_body(0, terms)).await)
            .filter(|response| response.status == 201)?;
        let sale = Sale::from_json(&response.json);
        let variants = sale.variants.into_iter().zip(stocks.iter().copied()).collect();
        Some(SaleSpec { id: sale.id, variants, limit, start_ms, end_ms, is_draw: mode == "draw" })
    })
    .await
}
