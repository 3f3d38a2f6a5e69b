//! Throughput when several processes write to the same sales.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::{
    connection::Outcome::{Rejected, Success},
    environment::BenchEnvironment,
    load::Load,
    options::Build,
    process::Process,
    report::{compute_column_medians, print_row, print_table_header},
    requests::Endpoint,
    shop::{ShopInstance, UNLIMITED_STOCK},
    throughput::measure_multi_sale_rate,
};

const INITIAL_ORDER_COUNT: usize = 1000;
const PROCESS_COUNT: usize = 5;
const SALE_COUNT: usize = 20;

pub async fn run(environment: &BenchEnvironment) -> Result<()> {
    compare_on_one_sale(environment).await?;
    compare_on_many_sales(environment).await
}

async fn compare_on_one_sale(environment: &BenchEnvironment) -> Result<()> {
    let shop = ShopInstance::start(environment, 0).await?;
    let second_process = shop.start_process(&[]).await?;
    let (first_port, second_port) = ([shop.process.get_port()], [second_process.get_port()]);
    let both_ports = [first_port[0], second_port[0]];
    let cases: [(&str, &[u16], &[u16]); 3] = [
        ("One process", &first_port, &first_port),
        ("One process, after a handover from another", &second_port, &first_port),
        ("Two concurrent processes", &both_ports, &both_ports),
    ];
    let mut samples_by_case = cases.map(|_| Vec::new());
    for _ in 0..environment.options.rounds {
        for ((_, initial_ports, ports), samples) in cases.iter().zip(&mut samples_by_case) {
            samples.push(measure_rates(&shop, initial_ports, ports).await?);
        }
    }
    print_table_header("Processes on one sale, through the JSON API", &["Served by", "Reservations/s", "Rejections/s"]);
    for ((label, ..), samples) in cases.iter().zip(&samples_by_case) {
        print_row(label, &compute_column_medians(samples));
    }
    drop(second_process);
    shop.audit_and_stop().await
}

/// Returns reservations and rejections per second at `ports`, on sales whose first orders went to `initial_ports`.
async fn measure_rates(shop: &ShopInstance<'_>, initial_ports: &[u16], ports: &[u16]) -> Result<[f64; 2]> {
    let (mut rates, max_duration) = ([0.0; 2], shop.environment.options.get_short_run_duration());
    for ((stock, outcome), rate) in
        [(UNLIMITED_STOCK, Success), (INITIAL_ORDER_COUNT, Rejected)].into_iter().zip(&mut rates)
    {
        let sale = shop.create_sale(stock, json!({})).await?;
        let requests = Endpoint::Api.build_reservations(&sale, &shop.environment.tokens);
        let (initial_requests, timed_requests) = requests.split_at(INITIAL_ORDER_COUNT);
        Load::new(initial_ports, initial_requests).run_expecting_success().await?;
        let load = Load { max_duration, repeat: outcome == Rejected, ..Load::new(ports, timed_requests) };
        let result = load.run().await?.require_outcomes(&[outcome])?;
        shop.verify_order_count(&sale, INITIAL_ORDER_COUNT + result.count(Success)).await?;
        *rate = result.compute_rate(outcome);
    }
    Ok(rates)
}

async fn compare_on_many_sales(environment: &BenchEnvironment) -> Result<()> {
    let mut samples_by_build = [(Build::Candidate, Vec::new()), (Build::Baseline, Vec::new())];
    for round in 1..=environment.options.rounds {
        for (build, binary) in environment.options.list_builds(round) {
            samples_by_build[build as usize].1.push(measure_process_counts(environment, binary).await?);
        }
    }
    print_table_header(
        &format!("Reservations per second on {SALE_COUNT} sales, through the JSON API"),
        &["Build", "One process", &format!("{PROCESS_COUNT} processes"), "Ratio"],
    );
    for (build, samples) in samples_by_build.iter().filter(|(_, samples)| !samples.is_empty()) {
        let [single_rate, multiple_rate] = compute_column_medians(samples);
        print_row(build.get_label(), &[single_rate, multiple_rate, multiple_rate / single_rate]);
    }
    Ok(())
}

/// Returns reservations per second with one process and with `PROCESS_COUNT` processes, each in a new database.
async fn measure_process_counts(environment: &BenchEnvironment, binary: &Path) -> Result<[f64; 2]> {
    let mut rates = [0.0; 2];
    for (process_count, rate) in [1, PROCESS_COUNT].into_iter().zip(&mut rates) {
        let shop = ShopInstance::start_binary(environment, binary, 0, &[]).await?;
        let mut additional_processes = Vec::new();
        for _ in 1..process_count {
            additional_processes.push(shop.start_process(&[]).await?);
        }
        let ports: Vec<u16> = additional_processes.iter().chain([&shop.process]).map(Process::get_port).collect();
        *rate = measure_multi_sale_rate(&shop, &ports, Endpoint::Api, SALE_COUNT).await?;
        drop(additional_processes);
        shop.audit_and_stop().await?;
    }
    Ok(rates)
}
