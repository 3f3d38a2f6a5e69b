//! The writes that follow a reservation, and their effect on reservations.
//!
//! Every measurement has its own process, database and Redis, which are audited and removed afterwards, so its
//! background jobs cannot affect the next one. The shop sends its emails to a local SMTP server unless `--no-email`
//! is given. Every rate is the number of confirmed writes divided by the time from the first request to the last
//! response, also if the prepared requests run out early.

mod operations;
mod results;

use std::{cell::Cell, path::Path};

use anyhow::{Context, Result};

use self::{
    operations::{Operation, PreparedWrites, build_payments, reserve_units},
    results::{BurstSample, MixedSample, Results, WriteSample},
};
use super::pages;
use crate::{
    connection::Outcome::{Busy, Success},
    environment::BenchEnvironment,
    load::{Load, LoadResult},
    options::{Build, Design, Options, Workload},
    process::Process,
    report::Targets,
    requests::{Endpoint, Request},
    shop::ShopInstance,
    smtp_server::SmtpServer,
    throughput::{WARM_UP_REQUESTS, measure_throughput},
};

/// The rates, per second, for which enough requests are prepared to last a whole run.
const MAX_RESERVATION_RATE: f64 = 50_000.0;
const MAX_WRITE_RATE: f64 = 25_000.0;
/// Lower, to shorten the setup: the baseline is expected to commit these writes one at a time.
const MAX_BASELINE_WRITE_RATE: f64 = 2500.0;
const BURST_PAYER_COUNT: usize = 2000;
const MIXED_PAYER_CONNECTIONS: usize = 64;

pub fn count_required_shoppers(options: &Options) -> usize {
    // The mixed workload has two runs of reservations in one sale.
    let run_count = if options.list_workloads().contains(&Workload::Mixed) { 2 } else { 1 };
    (run_count * count_requests(options, MAX_RESERVATION_RATE)).max(options.scale_size(BURST_PAYER_COUNT))
}

/// Returns the number of requests that one run sends at `rate` per second.
fn count_requests(options: &Options, rate: f64) -> usize {
    (rate * options.get_short_run_duration().as_secs_f64()).ceil() as usize
}

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let (options, workloads) = (&environment.options, environment.options.list_workloads());
    let operations: Vec<Operation> = workloads.iter().copied().filter_map(Operation::from_workload).collect();
    let mut runner = Runner { environment, smtp_server: SmtpServer::start()?, results: Results::default() };
    for round in 1..=options.rounds {
        eprintln!("Round {round} of {}", options.rounds);
        if !operations.is_empty() {
            runner.measure_operations(&operations, round).await?;
        }
        if workloads.contains(&Workload::Burst) {
            runner.measure_burst().await.context("burst")?;
        }
        if workloads.contains(&Workload::Mixed) {
            runner.measure_mixed_load().await.context("mixed")?;
        }
        if workloads.contains(&Workload::Reserve) {
            for (build, binary) in options.list_builds(round) {
                runner
                    .measure_reservations(build, binary)
                    .await
                    .with_context(|| format!("reserve, {}", build.get_label()))?;
            }
        }
    }
    runner.results.report(options, targets);
    if workloads.contains(&Workload::FirstLoad) {
        let shop = ShopInstance::start(environment, 0).await?;
        pages::measure_first_load(&shop, &pages::create_goods_sale(&shop).await?, targets).await?;
        shop.audit_and_stop().await?;
    }
    Ok(())
}

struct Runner<'a> {
    environment: &'a BenchEnvironment,
    smtp_server: SmtpServer,
    results: Results,
}

impl<'a> Runner<'a> {
    async fn start_shop(&self, binary: &'a Path, shopper_count: usize) -> Result<ShopInstance<'a>> {
        let flags: &[&str] =
            if self.environment.options.no_email { &[] } else { &["--smtp-url", &self.smtp_server.url] };
        ShopInstance::start_binary(self.environment, binary, shopper_count, flags).await
    }

    /// Returns one token per request of a run at `rate` per second.
    fn select_tokens(&self, rate: f64) -> &'a [String] {
        &self.environment.tokens[..count_requests(&self.environment.options, rate)]
    }

    /// Measures each of `operations` between two runs of nginx + Lua.
    async fn measure_operations(&mut self, operations: &[Operation], round: u16) -> Result<()> {
        // This shop provides the Redis of nginx + Lua. Its own process stays idle.
        let reference_shop = ShopInstance::start(self.environment, 0).await?;
        let nginx = Design::Nginx.start_process(&reference_shop).await?;
        self.measure_reference(&reference_shop, &nginx).await?;
        for operation in operations {
            // No target depends on the baseline's rate for these writes, so one round of it is enough.
            let builds = self.environment.options.list_builds(round).into_iter();
            for (build, binary) in builds.filter(|(build, _)| *build == Build::Candidate || round == 1) {
                let result = self.measure_operation(*operation, build, binary).await;
                result.with_context(|| format!("{}, {}", operation.get_label(), build.get_label()))?;
            }
        }
        self.measure_reference(&reference_shop, &nginx).await?;
        drop(nginx);
        reference_shop.audit_and_stop().await
    }

    async fn measure_reference(&mut self, shop: &ShopInstance<'_>, nginx: &Process) -> Result<()> {
        let tokens = self.select_tokens(MAX_RESERVATION_RATE);
        let (sale, ports) = (Design::Nginx.create_sale(shop, tokens.len()).await?, [nginx.get_port()]);
        let requests = Endpoint::Api.build_reservations(&sale, tokens);
        let result = self.run_reservations(&ports, &requests).await?;
        Design::Nginx.verify_order_count(shop, &sale, WARM_UP_REQUESTS + result.count_all()).await?;
        self.results.add_reference(result.compute_rate(Success));
        Ok(())
    }

    /// Sends `WARM_UP_REQUESTS` of `requests` untimed, then the remainder for one run.
    async fn run_reservations(&self, ports: &[u16], requests: &[Request]) -> Result<LoadResult> {
        let (warm_up_requests, timed_requests) = requests.split_at(WARM_UP_REQUESTS);
        Load::new(ports, warm_up_requests).run_expecting_success().await?;
        let max_duration = self.environment.options.get_short_run_duration();
        Load { max_duration, ..Load::new(ports, timed_requests) }.run_expecting_success().await
    }

    async fn measure_operation(&mut self, operation: Operation, build: Build, binary: &'a Path) -> Result<()> {
        let tokens =
            self.select_tokens(if build == Build::Baseline { MAX_BASELINE_WRITE_RATE } else { MAX_WRITE_RATE });
        let shop = self.start_shop(binary, tokens.len()).await?;
        let PreparedWrites { sale, requests } = operation.prepare_writes(&shop, tokens).await?;
        let (ports, max_duration) = ([shop.process.get_port()], self.environment.options.get_short_run_duration());
        let initial_email_count = self.smtp_server.count_emails();
        let result = Load { max_duration, ..Load::new(&ports, &requests) }.run().await?;
        let email_count = self.smtp_server.count_emails() - initial_email_count;
        let stored_count = operation.verify_writes(&shop, &sale, &result).await?;
        self.results.add_write(WriteSample { operation, build, result, stored_count, email_count });
        shop.audit_and_stop().await
    }

    /// Sends one payment on each of `BURST_PAYER_COUNT` open connections at the same time.
    async fn measure_burst(&mut self) -> Result<()> {
        let options = &self.environment.options;
        let tokens = &self.environment.tokens[..options.scale_size(BURST_PAYER_COUNT)];
        let shop = self.start_shop(&options.binary, tokens.len()).await?;
        let sale = reserve_units(&shop, tokens).await?;
        let (ports, requests) = ([shop.process.get_port()], build_payments(&shop, &sale).await?);
        let result = Load { connection_count: requests.len(), ..Load::new(&ports, &requests) }.run().await?;
        let stored_count = Operation::Pay.verify_writes(&shop, &sale, &result).await?;
        self.results.add_burst(BurstSample { result, stored_count });
        shop.audit_and_stop().await
    }

    /// Measures reservations alone, then more reservations in the same sale while the first run's orders are paid.
    async fn measure_mixed_load(&mut self) -> Result<()> {
        let options = &self.environment.options;
        let payer_tokens = self.select_tokens(MAX_RESERVATION_RATE);
        let reserver_tokens = &self.environment.tokens[payer_tokens.len()..][..payer_tokens.len()];
        let shop = self.start_shop(&options.binary, payer_tokens.len() + reserver_tokens.len()).await?;
        let (sale, ports) = (shop.create_payable_sale().await?, [shop.process.get_port()]);
        let alone = self.run_reservations(&ports, &Endpoint::Api.build_reservations(&sale, payer_tokens)).await?;
        let payable_count = WARM_UP_REQUESTS + alone.count_all();
        shop.verify_order_count(&sale, payable_count).await?;

        let payment_requests = build_payments(&shop, &sale).await?;
        let reservation_requests = Endpoint::Api.build_reservations(&sale, reserver_tokens);
        // Whichever load ends first stops the other, so no reservation is timed without concurrent payments.
        let is_stopped = Cell::new(false);
        let (stop_flag, max_duration) = (Some(&is_stopped), options.get_short_run_duration());
        let payment_load =
            Load { connection_count: MIXED_PAYER_CONNECTIONS, stop_flag, ..Load::new(&ports, &payment_requests) };
        let reservation_load = Load { max_duration, stop_flag, ..Load::new(&ports, &reservation_requests) };
        let payment_connections = payment_load.open_connections().await?;
        let reservation_connections = reservation_load.open_connections().await?;
        let run_and_stop = async |load: &Load<'_>, connections| {
            let result = load.run_on_connections(connections).await;
            is_stopped.set(true);
            result
        };
        let (payments, reservations) = tokio::try_join!(
            run_and_stop(&payment_load, payment_connections),
            run_and_stop(&reservation_load, reservation_connections)
        )?;

        let stored_payment_count = Operation::Pay.verify_writes(&shop, &sale, &payments).await?;
        let reservations = reservations.require_outcomes(&[Success, Busy])?;
        let stored_order_count = shop.count_orders(&sale).await? - payable_count;
        operations::verify_stored_count("new orders", stored_order_count, &reservations)?;
        self.results.add_mixed(MixedSample { alone, reservations, payments, stored_order_count, stored_payment_count });
        shop.audit_and_stop().await
    }

    async fn measure_reservations(&mut self, build: Build, binary: &'a Path) -> Result<()> {
        let tokens = self.select_tokens(MAX_RESERVATION_RATE);
        let shop = self.start_shop(binary, tokens.len()).await?;
        let max_duration = self.environment.options.get_short_run_duration();
        // An untimed run opens the database connections and prepares the statements.
        measure_throughput(&shop, Design::Api, &shop.process, tokens, max_duration / 10).await?;
        for design in [Design::Api, Design::Function] {
            let throughput = measure_throughput(&shop, design, &shop.process, tokens, max_duration).await?;
            self.results.add_throughput(design.get_endpoint(), build, throughput);
        }
        shop.audit_and_stop().await
    }
}
