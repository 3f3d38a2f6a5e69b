//! `doorbuster rehearse`, which runs a load test.

use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Args;
use doorbuster_app::admin::models::RehearsalResult;
use doorbuster_domain::{amounts::format_count, ids::SaleId};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    identity::Operator,
    infra::{
        config::{Config, parse_origin},
        error::Error,
    },
    operations::load_test::{LoadTestOptions, build_local_url},
    server::{listen_for_shutdown, open_command_state},
};

const CHART_BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Args)]
pub struct Arguments {
    /// The size of the crowd
    #[arg(long, default_value_t = 10_000)]
    shoppers: i64,
    /// The id of the sale to copy [default: the next to open, or else 1,000 units of made-up goods]
    #[arg(long)]
    sale: Option<i64>,
    /// Where the shop is serving [default: the listening address]
    #[arg(long, value_parser = parse_origin)]
    url: Option<String>,
    /// Start even if a sale is live, which slows it down
    #[arg(long, env = "DOORBUSTER_REHEARSE_WHILE_SELLING")]
    while_selling: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: Config,
}

/// Runs the load test, prints its result, and returns whether the audit passed.
pub async fn run(Arguments { shoppers, sale, url, while_selling, json, config }: Arguments) -> Result<bool> {
    let shutdown_signal = listen_for_shutdown()?;
    let state = open_command_state(&config).await?;
    tokio::spawn(async {
        shutdown_signal.await;
        state.runtimes.shutdown.cancel();
    });
    let options = LoadTestOptions {
        sale_id: sale.map(SaleId).or(state.catalog.find_next_sale().await?.map(|sale| sale.id)),
        shopper_count: shoppers,
        url: url.unwrap_or_else(|| build_local_url(state.address)),
        ramp_up: Duration::ZERO,
        while_selling,
    };
    let test = state.load_tests.start(&Operator::console(), options).await.map_err(|error| match error {
        Error::NotFound => anyhow!("there is no sale with that id"),
        error => anyhow!(error.to_user_message()),
    })?;
    let progress = ProgressBar::new(shoppers as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} shoppers")?);
    let result = state.load_tests.run(test, &progress).await;
    progress.finish_and_clear();
    let result = result?;
    println!("{}", if json { serde_json::to_string_pretty(&result)? } else { format_result(&result) });
    Ok(result.audit_passed)
}

fn format_result(result: &RehearsalResult) -> String {
    let response_counts = result.timeline.iter().map(|[reserved, rejected, _]| reserved + rejected);
    let peak_count = response_counts.clone().max().unwrap_or_default().max(1);
    let chart: String = response_counts.map(|count| CHART_BARS[(count * 7 / peak_count) as usize]).collect();
    let [reserved, rejected, failed, rate] =
        [result.reserved_count, result.rejected_count, result.failed_count, result.responses_per_second as i64]
            .map(format_count);
    let verdict = if result.audit_passed { "Every promise holds.".to_owned() } else { result.violations.join("\n") };
    format!(
        "{}.\n{chart}\n{rate} answers a second: {reserved} won, {rejected} refused, {failed} without an answer.\n\
         Half waited under {:.0} ms, and 99% under {:.0} ms.\n{verdict}",
        result.summary, result.p50_ms, result.p99_ms
    )
}
