//! Reservations and rejections per second, for every design.

use anyhow::{Context, Result};

use crate::{
    chart::{ChartRow, render_chart},
    environment::BenchEnvironment,
    load::DEFAULT_CONNECTION_COUNT,
    options::Design,
    process::Process,
    report::{Targets, compute_median, format_count, format_number, print_table_header},
    shop::ShopInstance,
    throughput::{Throughput, measure_throughput},
};

type Metric = fn(&Throughput) -> f64;

const RESERVATION_RATE: Metric = |run| run.reservation_rate;
const REJECTION_RATE: Metric = |run| run.rejection_rate;
const P99_MS: Metric = |run| run.p99_ms;

struct DesignRuns {
    design: Design,
    runs: Vec<Throughput>,
}

impl DesignRuns {
    fn compute_median(&self, metric: Metric) -> f64 {
        compute_median(self.runs.iter().map(metric))
    }
}

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let (shop, options) = (ShopInstance::start_with_all_shoppers(environment).await?, &environment.options);
    eprintln!("Doorbuster has pid {}", shop.process.pid);
    let measure_design = async |design: Design, process: &Option<Process>, max_duration| {
        let process = process.as_ref().unwrap_or(&shop.process);
        measure_throughput(&shop, design, process, &environment.tokens, max_duration).await.context(design.get_label())
    };
    let (mut results, mut processes) = (Vec::new(), Vec::new());
    for design in options.list_designs() {
        let process = if design.is_doorbuster() { None } else { Some(design.start_process(&shop).await?) };
        // An untimed run opens the database connections and prepares the statements.
        measure_design(design, &process, options.get_run_duration() / 10).await?;
        results.push(DesignRuns { design, runs: Vec::new() });
        processes.push(process);
    }
    for round in 1..=options.rounds {
        for (DesignRuns { design, runs }, process) in results.iter_mut().zip(&processes) {
            let throughput = measure_design(*design, process, options.get_run_duration()).await?;
            let [reservations, rejections] =
                [throughput.reservation_rate, throughput.rejection_rate].map(format_number);
            eprintln!(
                "Round {round}, {}: {reservations} reservations/s, {rejections} rejections/s",
                design.get_label()
            );
            runs.push(throughput);
        }
    }
    drop(processes);
    print_results(&results);
    add_targets(&results, targets);
    if let Some(path) = &options.chart {
        let rows = results.iter().map(|result| ChartRow {
            design: result.design,
            rates: [RESERVATION_RATE, REJECTION_RATE].map(|metric| result.compute_median(metric)),
        });
        std::fs::write(path, render_chart(rows.collect()))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    shop.audit_and_stop().await
}

fn print_results(results: &[DesignRuns]) {
    print_table_header(
        &format!("Designs, at {DEFAULT_CONNECTION_COUNT} connections"),
        &[
            "Design",
            "Durable when confirmed",
            "Reservations/s",
            "Rejections/s",
            "Reservation p50, ms",
            "Reservation p99, ms",
            "Memory, MB",
            "Orders stored",
        ],
    );
    for result in results {
        let metrics: [Metric; 5] = [RESERVATION_RATE, REJECTION_RATE, |run| run.p50_ms, P99_MS, |run| run.memory_mb];
        let medians = metrics.map(|metric| format_number(result.compute_median(metric))).join(" | ");
        let (label, durability) = (result.design.get_label(), if result.design.is_durable() { "yes" } else { "no" });
        let stored_count = format_count(result.runs.iter().map(|run| run.stored_order_count).sum());
        println!("| {label} | {durability} | {medians} | {stored_count} |");
    }
}

fn add_targets(results: &[DesignRuns], targets: &mut Targets) {
    let get_median = |design: Design, metric: Metric| {
        results.iter().find(|result| result.design == design).map_or(f64::NAN, |result| result.compute_median(metric))
    };
    let durable_references =
        results.iter().filter(|result| result.design.is_durable() && !result.design.is_doorbuster());
    let best_durable_rate =
        durable_references.map(|result| result.compute_median(RESERVATION_RATE)).fold(f64::NAN, f64::max);
    for (design, min_rejection_ratio) in [(Design::Function, 1.7), (Design::Api, 2.0)] {
        let compute_ratio =
            |reference: Design, metric: Metric| get_median(design, metric) / get_median(reference, metric);
        let build_label = |description: &str| format!("{description}: {}", design.get_endpoint().get_label());
        let ratio = get_median(design, RESERVATION_RATE) / best_durable_rate;
        targets.add_minimum(build_label("Reservations, against the best durable design"), ratio, "x", &[4.0, 6.0]);
        let ratio = compute_ratio(Design::Nginx, RESERVATION_RATE);
        targets.add_minimum(build_label("Reservations, against nginx + Lua"), ratio, "x", &[0.7, 1.0]);
        let ratio = compute_ratio(Design::Nginx, REJECTION_RATE);
        targets.add_minimum(build_label("Rejections, against nginx + Lua"), ratio, "x", &[min_rejection_ratio]);
        let ratio = compute_ratio(Design::NoOp, REJECTION_RATE);
        targets.add_goal(build_label("Rejections, against a no-op handler"), ratio * 100.0, "%", 90.0);
        let ratio = compute_ratio(Design::LuaInsert, P99_MS);
        targets.add_maximum(build_label("Reservation p99, against Lua then INSERT"), ratio, "x", &[1.0 / 3.0, 0.2]);
    }
}
