//! Generates the load: each simulated shopper sends one reservation over HTTP.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use doorbuster_app::admin::models::RehearsalResult;
use doorbuster_domain::{amounts::format_count, ids::SaleId, sale::Sale};
use futures_util::{StreamExt, stream::FuturesUnordered};
use indicatif::ProgressBar;
use reqwest::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use crate::infra::error::{Error, Result};

const CONNECTION_COUNT: i64 = 200;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const TIMELINE_INTERVALS: usize = 40;

pub struct LoadTestOptions {
    /// The sale to copy. `None` tests a sale of 1,000 units of one variant.
    pub sale_id: Option<SaleId>,
    pub shopper_count: i64,
    /// The origin that receives the requests.
    pub url: String,
    /// The period over which the requests are spread evenly.
    pub ramp_up: Duration,
    /// Allows the test while a real sale is open or about to open.
    pub while_selling: bool,
}

/// The discriminant is the index in an interval of the timeline.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Reserved,
    Rejected,
    Failed,
}

struct Sample {
    outcome: Outcome,
    latency_ms: f32,
    /// The time from the start of the test to the response.
    elapsed_seconds: f32,
}

/// `create_token` returns the bearer token of the simulated shopper with a given number, counted from 1.
pub async fn generate_load(
    sale: &Sale,
    options: &LoadTestOptions,
    create_token: impl Fn(i64) -> String,
    progress: &ProgressBar,
) -> Result<RehearsalResult> {
    let client = reqwest::Client::builder().no_proxy().timeout(REQUEST_TIMEOUT).build().map_err(Error::internal)?;
    let url = format!("{}/api/v1/sales/{}/reservations", options.url, sale.id);
    let last_number = AtomicI64::new(0);
    let started_at = Instant::now();
    let take_shopper_number =
        || Some(last_number.fetch_add(1, Ordering::Relaxed) + 1).filter(|number| *number <= options.shopper_count);
    let run_connection = async || {
        let mut samples = Vec::new();
        while let Some(number) = take_shopper_number() {
            if !options.ramp_up.is_zero() {
                sleep_until(started_at + options.ramp_up.mul_f64(number as f64 / options.shopper_count as f64)).await;
            }
            let variant_id = sale.variants[number as usize % sale.variants.len()].id;
            let request =
                client.post(&url).bearer_auth(create_token(number)).json(&json!({ "variant_id": variant_id }));
            let sent_at = Instant::now();
            let outcome = match send_request(request).await {
                Ok(StatusCode::CREATED) => Outcome::Reserved,
                Ok(StatusCode::CONFLICT) => Outcome::Rejected,
                _ => Outcome::Failed,
            };
            samples.push(Sample {
                outcome,
                latency_ms: sent_at.elapsed().as_secs_f32() * 1000.0,
                elapsed_seconds: started_at.elapsed().as_secs_f32(),
            });
            progress.inc(1);
        }
        samples
    };
    let samples: Vec<Sample> =
        (0..CONNECTION_COUNT).map(|_| run_connection()).collect::<FuturesUnordered<_>>().concat().await;
    if samples.iter().all(|sample| sample.outcome == Outcome::Failed) {
        let message = format!(
            "No shopper got an answer from {}. Check that this shop is serving there, with the same DOORBUSTER_SECRET.",
            options.url
        );
        return Err(Error::conflict("unreachable", message));
    }
    let result = summarize_samples(samples, started_at.elapsed().as_secs_f64());
    Ok(RehearsalResult { unit_count: sale.stock().total().0, ..result })
}

/// Reads the whole body, so that the connection can be reused.
async fn send_request(request: reqwest::RequestBuilder) -> reqwest::Result<StatusCode> {
    let response = request.send().await?;
    let status = response.status();
    response.bytes().await.map(|_| status)
}

/// `samples` must not be empty.
fn summarize_samples(mut samples: Vec<Sample>, duration_seconds: f64) -> RehearsalResult {
    let mut timeline = vec![[0; 3]; TIMELINE_INTERVALS];
    for sample in &samples {
        let index = (f64::from(sample.elapsed_seconds) / duration_seconds * TIMELINE_INTERVALS as f64) as usize;
        timeline[index.min(TIMELINE_INTERVALS - 1)][sample.outcome as usize] += 1;
    }
    let [reserved_count, rejected_count, failed_count] = [Outcome::Reserved, Outcome::Rejected, Outcome::Failed]
        .map(|outcome| timeline.iter().map(|counts| counts[outcome as usize]).sum::<i64>());
    samples.sort_by(|left, right| left.latency_ms.total_cmp(&right.latency_ms));
    let [p50_ms, p99_ms, max_ms] =
        [50, 99, 100].map(|percentile| f64::from(samples[(samples.len() - 1) * percentile / 100].latency_ms));
    let response_count = reserved_count + rejected_count;
    let shopper_count = response_count + failed_count;
    let summary = match failed_count {
        0 => format!(
            "{} shoppers all had an answer within {:.1} s",
            format_count(shopper_count),
            (duration_seconds * 10.0).ceil() / 10.0
        ),
        _ => format!(
            "{} of {} shoppers had an answer within {duration_seconds:.1} s. The others would have to try again",
            format_count(response_count),
            format_count(shopper_count)
        ),
    };
    RehearsalResult {
        shopper_count,
        reserved_count,
        rejected_count,
        failed_count,
        duration_seconds,
        responses_per_second: response_count as f64 / duration_seconds,
        p50_ms,
        p99_ms,
        max_ms,
        timeline,
        summary,
        ..RehearsalResult::default()
    }
}
