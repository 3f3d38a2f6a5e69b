//! The seeded fault suite: a workload runs on three processes while faults are injected, and a checker verifies the responses.
//!
//! A seed determines the faults, their order, the sales and each client's random choices, but not the timing.
//! `DOORBUSTER_FAULT_SEEDS=0..200` chooses seeds, and `DOORBUSTER_FAULT_LANES` how many run at once.
//! With `--nocapture`, the counts are printed.

mod checker;
mod controls;
mod environment;
mod fault;
mod history;
mod mysql_proxy;
mod processes;
mod run;
mod sale_rows;
mod workload;

use std::{
    collections::BTreeMap,
    env,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use self::{
    environment::Environment,
    fault::{Fault, SEEDS_PER_ROUND},
    run::{RunConfig, RunResult, run_seed},
};

/// Only ends a hung run; it is not a latency assertion.
const RUN_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PRINTED_CASES: usize = 3;

#[test]
fn every_promise_holds_under_seeded_faults() {
    let seeds = env::var("DOORBUSTER_FAULT_SEEDS")
        .map_or(0..SEEDS_PER_ROUND, |text| parse_range(&text).expect("DOORBUSTER_FAULT_SEEDS should look like 0..200"));
    let lane_count: usize = env::var("DOORBUSTER_FAULT_LANES")
        .map_or(2, |text| text.parse().expect("DOORBUSTER_FAULT_LANES should be a number"));
    let (pending_seeds, outcomes) = (Mutex::new(seeds.clone()), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for _ in seeds.clone().take(lane_count) {
            scope.spawn(|| {
                let mut environment: Option<Environment> = None;
                for seed in std::iter::from_fn(|| pending_seeds.lock().next()) {
                    let result = try_seed(environment.get_or_insert_with(Environment::with_own_mysql), seed);
                    // A run that panicked may have left its MySQL stopped.
                    environment.take_if(|_| result.is_none());
                    outcomes.lock().insert(seed, result);
                }
            });
        }
    });

    let outcomes = outcomes.into_inner();
    let failed: Vec<u64> = seeds.filter(|seed| !outcomes.get(seed).is_some_and(has_passed)).collect();
    print_counts(&outcomes);
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn parse_range(text: &str) -> Option<Range<u64>> {
    let (first, end) = text.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?).filter(|range| !range.is_empty())
}

/// Returns `None` if the run panicked.
fn try_seed(environment: &mut Environment, seed: u64) -> Option<RunResult> {
    let (config, started) =
        (RunConfig { seed, faults: Fault::select_for_seed(seed), rewrite: None, timeout: RUN_TIMEOUT }, Instant::now());
    let result = catch_unwind(AssertUnwindSafe(|| run_on_new_runtime(run_seed(environment, &config)))).ok();
    let label = if has_passed(&result) { "passed" } else { "FAILED" };
    println!("seed {seed} {label} in {:.1?}: {:?}", started.elapsed(), config.faults);
    for (kind, cases) in result.iter().flat_map(|result| &result.violations.0) {
        cases.iter().take(MAX_PRINTED_CASES).for_each(|case| println!("  {kind:?} (one of {}): {case}", cases.len()));
    }
    result
}

fn has_passed(result: &Option<RunResult>) -> bool {
    result.as_ref().is_some_and(|result| result.violations.0.is_empty())
}

/// Tasks that `work` spawns are cancelled when it returns.
fn run_on_new_runtime<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap().block_on(work)
}

fn print_counts(outcomes: &BTreeMap<u64, Option<RunResult>>) {
    let mut by_fault: BTreeMap<Fault, Vec<bool>> = BTreeMap::new();
    for (seed, result) in outcomes {
        Fault::select_for_seed(*seed)
            .into_iter()
            .for_each(|fault| by_fault.entry(fault).or_default().push(has_passed(result)));
    }
    for (fault, passes) in by_fault {
        println!(
            "{:<22} {} of {} passed",
            format!("{fault:?}"),
            passes.iter().filter(|pass| **pass).count(),
            passes.len()
        );
    }
    let sum = |part: fn(&RunResult) -> usize| outcomes.values().flatten().map(part).sum::<usize>();
    println!(
        "{} of {} seeds passed: {} requests, {} of them indeterminate, {} orders, {} waitlist entries",
        outcomes.values().filter(|result| has_passed(result)).count(),
        outcomes.len(),
        sum(|result| result.calls),
        sum(|result| result.indeterminate_call_count),
        sum(|result| result.orders),
        sum(|result| result.entries),
    );
    let longest = outcomes.values().flatten().map(|result| result.max_recovery_time).max().unwrap_or_default();
    println!("The longest wait for new orders after a fault's end was {longest:.1?}");
}
