//! The samples of all rounds, their tables and their targets. Rates and latencies are medians; counts are totals.

use super::{MIXED_PAYER_CONNECTIONS, operations::Operation};
use crate::{
    connection::Outcome::{Busy, Success},
    load::{DEFAULT_CONNECTION_COUNT, LoadResult},
    options::{Build, Options},
    report::{Targets, compute_median, format_count, format_number, print_row, print_table_header},
    requests::Endpoint,
    throughput::Throughput,
};

pub struct WriteSample {
    pub operation: Operation,
    pub build: Build,
    pub result: LoadResult,
    pub stored_count: usize,
    /// Emails that the SMTP server received during the run.
    pub email_count: usize,
}

pub struct BurstSample {
    pub result: LoadResult,
    pub stored_count: usize,
}

pub struct MixedSample {
    /// Reservations without concurrent payments.
    pub alone: LoadResult,
    pub reservations: LoadResult,
    pub payments: LoadResult,
    pub stored_order_count: usize,
    pub stored_payment_count: usize,
}

#[derive(Default)]
pub struct Results {
    /// Reservations per second of nginx + Lua.
    reference_rates: Vec<f64>,
    writes: Vec<WriteSample>,
    bursts: Vec<BurstSample>,
    mixed_loads: Vec<MixedSample>,
    throughputs: Vec<(Endpoint, Build, Throughput)>,
}

/// The columns that `summarize_runs` fills.
const RUN_COLUMNS: [&str; 7] = ["Per second", "p50, ms", "p99, ms", "Run, s", "Confirmed", "Stored", "503s"];

/// Summarizes runs, each given with its number of stored writes.
fn summarize_runs<'a>(runs: impl Iterator<Item = (&'a LoadResult, usize)> + Clone) -> [f64; 7] {
    let results = runs.clone().map(|(result, _)| result);
    let sum_outcomes = |outcome| results.clone().map(|result| result.count(outcome)).sum::<usize>() as f64;
    [
        compute_median(results.clone().map(|result| result.compute_rate(Success))),
        compute_median(results.clone().map(|result| result.compute_latency_ms(Success, 50))),
        compute_median(results.clone().map(|result| result.compute_latency_ms(Success, 99))),
        compute_median(results.clone().map(|result| result.elapsed.as_secs_f64())),
        sum_outcomes(Success),
        runs.map(|(_, stored_count)| stored_count).sum::<usize>() as f64,
        sum_outcomes(Busy),
    ]
}

fn log_run(label: &str, result: &LoadResult) {
    let [rate, p99_ms] = [result.compute_rate(Success), result.compute_latency_ms(Success, 99)].map(format_number);
    eprintln!("{label}: {rate}/s, p99 {p99_ms} ms, {} 503s", result.count(Busy));
}

impl Results {
    pub fn add_reference(&mut self, rate: f64) {
        eprintln!("nginx + Lua: {} reservations/s", format_number(rate));
        self.reference_rates.push(rate);
    }

    pub fn add_write(&mut self, sample: WriteSample) {
        log_run(&format!("{}, {}", sample.operation.get_label(), sample.build.get_label()), &sample.result);
        self.writes.push(sample);
    }

    pub fn add_burst(&mut self, sample: BurstSample) {
        log_run("Simultaneous payments", &sample.result);
        self.bursts.push(sample);
    }

    pub fn add_mixed(&mut self, sample: MixedSample) {
        log_run("Reservations alone", &sample.alone);
        log_run("Reservations during payments", &sample.reservations);
        log_run("Payments during reservations", &sample.payments);
        self.mixed_loads.push(sample);
    }

    pub fn add_throughput(&mut self, endpoint: Endpoint, build: Build, throughput: Throughput) {
        let [reservations, rejections] = [throughput.reservation_rate, throughput.rejection_rate].map(format_number);
        eprintln!(
            "{}, {}: {reservations} reservations/s, {rejections} rejections/s",
            endpoint.get_label(),
            build.get_label()
        );
        self.throughputs.push((endpoint, build, throughput));
    }

    /// Prints a table for each workload that was measured, and adds its targets.
    pub fn report(&self, options: &Options, targets: &mut Targets) {
        if !self.writes.is_empty() {
            self.report_writes(options, targets);
        }
        if let Some(sample) = self.bursts.first() {
            self.report_bursts(sample.result.count_all(), targets);
        }
        if !self.mixed_loads.is_empty() {
            self.report_mixed_loads(targets);
        }
        if !self.throughputs.is_empty() {
            self.report_throughputs(targets);
        }
    }

    fn report_writes(&self, options: &Options, targets: &mut Targets) {
        let reference_rate = compute_median(self.reference_rates.iter().copied());
        let title = format!(
            "Committed writes at {DEFAULT_CONNECTION_COUNT} connections, {} email; nginx + Lua makes {} reservations/s",
            if options.no_email { "without" } else { "with" },
            format_number(reference_rate)
        );
        print_table_header(
            &title,
            &[&["Write", "Against nginx + Lua"][..], &RUN_COLUMNS, &["Emails during the runs"]].concat(),
        );
        for operation in Operation::ALL {
            for build in [Build::Candidate, Build::Baseline] {
                let samples =
                    self.writes.iter().filter(|sample| sample.operation == operation && sample.build == build);
                if samples.clone().next().is_none() {
                    continue;
                }
                let summary @ [rate, ..] =
                    summarize_runs(samples.clone().map(|sample| (&sample.result, sample.stored_count)));
                let (ratio, email_count) =
                    (rate / reference_rate, samples.map(|sample| sample.email_count).sum::<usize>());
                let label = operation.get_label();
                print_row(
                    format!("{label}, {}", build.get_label()),
                    &[&[ratio][..], &summary, &[email_count as f64]].concat(),
                );
                let label = format!("{label}, against nginx + Lua's reservations");
                match (build, operation) {
                    (Build::Baseline, _) => {}
                    (_, Operation::Pay) => targets.add_minimum(label, ratio, "x", &[0.1, 0.2]),
                    (_, Operation::ClaimByPosition) => targets.add_goal(label, ratio, "x", 0.2),
                    _ => targets.add_minimum(label, ratio, "x", &[0.2]),
                }
            }
        }
    }

    fn report_bursts(&self, payer_count: usize, targets: &mut Targets) {
        let title = format!("{} payers at once", format_count(payer_count));
        let summary @ [.., busy_count] =
            summarize_runs(self.bursts.iter().map(|sample| (&sample.result, sample.stored_count)));
        print_table_header(&title, &[&["Write"][..], &RUN_COLUMNS].concat());
        print_row("Pay", &summary);
        targets.add_maximum(format!("{title}: 503s in all rounds"), busy_count, "", &[0.0]);
    }

    fn report_mixed_loads(&self, targets: &mut Targets) {
        let title = format!("Reservations while {MIXED_PAYER_CONNECTIONS} connections pay in the same sale");
        let samples = || self.mixed_loads.iter();
        // The run alone has no 503s, so its stored orders were verified to equal its responses.
        let alone = summarize_runs(samples().map(|sample| (&sample.alone, sample.alone.count_all())));
        let concurrent = summarize_runs(samples().map(|sample| (&sample.reservations, sample.stored_order_count)));
        let payments = summarize_runs(samples().map(|sample| (&sample.payments, sample.stored_payment_count)));
        print_table_header(&title, &[&["Write"][..], &RUN_COLUMNS].concat());
        print_row("Reservations alone", &alone);
        print_row("Reservations during payments", &concurrent);
        print_row("Payments during reservations", &payments);
        targets.add_minimum(format!("{title}, against reservations alone"), concurrent[0] / alone[0], "x", &[0.5]);
    }

    fn report_throughputs(&self, targets: &mut Targets) {
        let columns = ["Endpoint and build", "Reservations/s", "Rejections/s", "Reservation p99, ms", "Orders stored"];
        print_table_header("Reservations and rejections", &columns);
        for (endpoint, min_ratio) in [(Endpoint::Api, 0.9), (Endpoint::ServerFunction, 0.8)] {
            let [candidate_rates, baseline_rates] = [Build::Candidate, Build::Baseline].map(|build| {
                let samples = self.throughputs.iter().filter(|sample| (sample.0, sample.1) == (endpoint, build));
                let runs = samples.map(|(.., throughput)| throughput);
                let reservation_rate = compute_median(runs.clone().map(|run| run.reservation_rate));
                let rejection_rate = compute_median(runs.clone().map(|run| run.rejection_rate));
                let p99_ms = compute_median(runs.clone().map(|run| run.p99_ms));
                let stored_count = runs.map(|run| run.stored_order_count).sum::<usize>() as f64;
                if !reservation_rate.is_nan() {
                    let label = format!("{}, {}", endpoint.get_label(), build.get_label());
                    print_row(label, &[reservation_rate, rejection_rate, p99_ms, stored_count]);
                }
                [reservation_rate, rejection_rate]
            });
            for (index, metric) in ["Reservations", "Rejections"].into_iter().enumerate() {
                let label = format!("{metric}, against the baseline: {}", endpoint.get_label());
                targets.add_minimum(label, candidate_rates[index] / baseline_rates[index], "x", &[min_ratio]);
            }
        }
        if self.throughputs.iter().all(|(_, build, _)| *build == Build::Candidate) {
            println!("\nThese rates have targets only relative to another build; pass --baseline to check them.");
        }
    }
}
