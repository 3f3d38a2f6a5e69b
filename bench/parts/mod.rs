//! The benchmark's parts. Each prints Markdown tables, and fails if the stored data differs from the responses.

mod consistency;
mod expiry;
mod idle_latency;
mod overload;
mod pages;
mod processes;
mod rates;
mod response_times;
mod scale;
mod sellout;
mod sign_in_flood;
mod waitlist;
mod writes;

use anyhow::Result;

use crate::{
    environment::BenchEnvironment,
    options::{Options, Part},
    report::Targets,
};

const DEFAULT_SHOPPER_COUNT: usize = 200_000;

pub fn count_required_shoppers(parts: &[Part], options: &Options) -> usize {
    let count_for_part = |part: &Part| match part {
        Part::Writes => writes::count_required_shoppers(options),
        _ => options.scale_size(DEFAULT_SHOPPER_COUNT),
    };
    parts.iter().map(count_for_part).max().unwrap_or_default()
}

pub async fn run_part(part: Part, environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    match part {
        Part::Rates => rates::run(environment, targets).await,
        Part::Writes => writes::run(environment, targets).await,
        Part::Processes => processes::run(environment).await,
        Part::IdleLatency => idle_latency::run(environment, targets).await,
        Part::Consistency => consistency::run(environment).await,
        Part::Sellout => sellout::run(environment).await,
        Part::Pages => pages::run(environment, targets).await,
        Part::Waitlist => waitlist::run(environment, targets).await,
        Part::Expiry => expiry::run(environment, targets).await,
        Part::Overload => overload::run(environment, targets).await,
        Part::SignInFlood => sign_in_flood::run(environment).await,
        Part::ResponseTimes => response_times::run(environment).await,
        Part::Scale => scale::run(environment, targets).await,
    }
}
