//! The command line.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Parser, ValueEnum};
use serde::{Deserialize, Serialize};

/// Measures Doorbuster and other flash-sale designs. Results go to standard output, as Markdown tables.
#[derive(Parser)]
#[command(bin_name = "bench/run")]
pub struct Options {
    /// The parts to run [default: all]
    pub parts: Vec<Part>,
    /// The designs that `rates` and `consistency` measure, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    designs: Vec<Design>,
    /// The workloads that `writes` measures, separated by commas [default: all]
    #[arg(long, value_delimiter = ',', value_name = "WORKLOADS")]
    only: Vec<Workload>,
    /// Each rate is the median of this many runs, alternated with the runs that it is compared with
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// The maximum duration of one run. Parts with many runs, such as `writes`, use two thirds of it
    #[arg(long, default_value_t = 3.0, value_parser = parse_positive_number)]
    seconds: f64,
    /// Multiplies every size and duration; the targets apply to scale 1
    #[arg(long, default_value_t = 1.0, value_parser = parse_positive_number)]
    pub scale: f64,
    /// Where `rates` writes its SVG chart, relative to the project's root directory
    #[arg(long, value_name = "PATH")]
    pub chart: Option<PathBuf>,
    /// The release build to measure [default: the one that cargo builds]
    #[arg(long, value_name = "PATH", env = "DOORBUSTER_BINARY")]
    #[arg(default_value = env!("CARGO_BIN_EXE_doorbuster"), hide_default_value = true)]
    pub binary: PathBuf,
    /// Another release build, which `writes` and `processes` measure in alternation with --binary
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Run `writes` without an SMTP server, so that the shop creates and sends no email
    #[arg(long)]
    pub no_email: bool,
    /// The benchmark spawns itself with this configuration file to serve a reference design
    #[arg(long, hide = true)]
    pub serve: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// Reservations and rejections per second, latency and memory, for every design
    Rates,
    /// Payments, cancellations, claims and waitlist removals, and reservations during payments
    Writes,
    /// Two processes on one sale, a handover between processes, and five processes on 20 sales
    Processes,
    /// The latency of one reservation on an idle shop
    IdleLatency,
    /// What each design oversells, leaves unsold or loses, with two processes and when Redis is killed
    Consistency,
    /// 100,000 shoppers competing for 1,000 units
    Sellout,
    /// Page size and throughput, idle memory, and 10,000 open live pages
    Pages,
    /// Waitlist entries per second, a draw of 1,000,000 entries, and reading a position
    Waitlist,
    /// 100,000 holds that expire at the same time
    Expiry,
    /// Reservations at three times the shop's peak rate
    Overload,
    /// Reservation latency during a flood of sign-in requests
    SignInFlood,
    /// The response times of other shopper and staff actions, at a typical data size and at ten times that
    ResponseTimes,
    /// Reservations, search, admin pages, export and import with 1,000,000 stored orders
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Workload {
    /// Test payments with a shipping address
    Pay,
    /// Cancelling a held order
    Cancel,
    /// Claiming a waitlist offer by reading the order
    Claim,
    /// Claiming a waitlist offer by reading the waitlist position
    ClaimByPosition,
    /// Leaving a ranked waitlist, in random order
    Leave,
    /// 2,000 simultaneous payments
    Burst,
    /// Reservations while 64 connections pay in the same sale
    Mixed,
    /// Reservations and rejections, through the JSON API and the server function
    Reserve,
    /// The size of a goods page's first load
    FirstLoad,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Design {
    Lock,
    List,
    Watch,
    Nginx,
    Cas,
    LuaInsert,
    SkipLocked,
    Function,
    Api,
    NoOp,
}

/// Which Doorbuster binary a shop runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Candidate,
    Baseline,
}

impl Build {
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Candidate => "this build",
            Self::Baseline => "baseline",
        }
    }
}

impl Options {
    pub fn scale_size(&self, full_size: usize) -> usize {
        (full_size as f64 * self.scale).ceil() as usize
    }

    /// At least 0.3 s, so that the load reaches a steady state.
    pub fn get_run_duration(&self) -> Duration {
        Duration::from_secs_f64((self.seconds * self.scale).max(0.3))
    }

    /// The run duration for parts with many runs.
    pub fn get_short_run_duration(&self) -> Duration {
        self.get_run_duration() * 2 / 3
    }

    pub fn list_designs(&self) -> Vec<Design> {
        filter_variants(&self.designs)
    }

    pub fn list_workloads(&self) -> Vec<Workload> {
        filter_variants(&self.only)
    }

    /// The builds to measure, with their binaries. The order is reversed in even rounds, so neither always runs first.
    pub fn list_builds(&self, round: u16) -> Vec<(Build, &Path)> {
        let mut builds = vec![(Build::Candidate, self.binary.as_path())];
        builds.extend(self.baseline.as_deref().map(|binary| (Build::Baseline, binary)));
        if round.is_multiple_of(2) {
            builds.reverse();
        }
        builds
    }
}

/// Returns the variants in `selection` in declaration order, or all variants if `selection` is empty.
fn filter_variants<T: ValueEnum + PartialEq>(selection: &[T]) -> Vec<T> {
    let is_selected = |variant: &&T| selection.is_empty() || selection.contains(variant);
    T::value_variants().iter().filter(is_selected).cloned().collect()
}

fn parse_positive_number(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("expected a number above 0")
}
