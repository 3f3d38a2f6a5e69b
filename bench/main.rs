//! The benchmark. docs/performance.md gives its method and its latest results.

mod chart;
mod connection;
mod designs;
mod environment;
mod load;
mod options;
mod parts;
mod process;
mod report;
mod requests;
mod seed_data;
mod shop;
mod smtp_server;
mod throughput;
mod user_actions;

use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::{
    environment::BenchEnvironment,
    options::{Options, Part},
    report::Targets,
};

/// The same allocator as Doorbuster's, because this program also serves the reference designs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let options = Options::parse();
    match &options.serve {
        Some(config_path) => designs::serve(config_path),
        // Single-threaded, so that the load generator takes at most one core from the server under test.
        None => tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run_parts(options)),
    }
}

async fn run_parts(options: Options) -> Result<()> {
    let selected_parts = if options.parts.is_empty() { Part::value_variants().to_vec() } else { options.parts.clone() };
    let shopper_count = parts::count_required_shoppers(&selected_parts, &options);
    let (environment, mut targets) = (BenchEnvironment::start(options, shopper_count).await?, Targets::default());
    println!("{}", environment.describe().await?);
    let mut result = Ok(());
    for part in selected_parts {
        let start_time = Instant::now();
        // A failed part does not prevent the remaining parts from running.
        match parts::run_part(part, &environment, &mut targets).await {
            Ok(()) => eprintln!("{part:?} took {:.0} s", start_time.elapsed().as_secs_f64()),
            Err(error) => {
                eprintln!("{part:?} failed: {error:#}");
                result = result.and(Err(error).with_context(|| format!("{part:?} failed")));
            }
        }
    }
    targets.print();
    result
}
