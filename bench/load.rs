//! The load generator: keep-alive connections that each send the next request when the previous response arrives.
//!
//! It shares the machine with the server under test, so it does as little work per request as possible.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tokio::task::unconstrained;

use crate::{
    connection::{Connection, Outcome},
    requests::Request,
};

pub const DEFAULT_CONNECTION_COUNT: usize = 256;

pub struct Load<'a> {
    /// Connections are assigned to these ports round-robin.
    pub ports: &'a [u16],
    pub requests: &'a [Request],
    pub connection_count: usize,
    /// Whether to wrap around after the last request.
    pub repeat: bool,
    /// No request is sent after this duration. Responses in flight are still awaited.
    pub max_duration: Duration,
    /// Ends the run early when it is set to true.
    pub stop_flag: Option<&'a Cell<bool>>,
    /// Requests per second, sent on schedule while a connection is free. With `None`, connections never pause.
    pub target_rate: Option<f64>,
}

impl<'a> Load<'a> {
    /// A load that sends each request once.
    pub fn new(ports: &'a [u16], requests: &'a [Request]) -> Self {
        Self {
            ports,
            requests,
            connection_count: DEFAULT_CONNECTION_COUNT,
            repeat: false,
            max_duration: Duration::from_secs(600),
            stop_flag: None,
            target_rate: None,
        }
    }

    pub async fn run(&self) -> Result<LoadResult> {
        self.run_on_connections(self.open_connections().await?).await
    }

    /// Like `run`, but fails unless every response is a success.
    pub async fn run_expecting_success(&self) -> Result<LoadResult> {
        self.run().await?.require_outcomes(&[Outcome::Success])
    }

    pub async fn open_connections(&self) -> Result<Vec<Connection>> {
        let mut connections = Vec::new();
        for port in self.ports.iter().cycle().take(self.connection_count) {
            connections.push(Connection::open(*port).await?);
        }
        Ok(connections)
    }

    pub async fn run_on_connections(&self, connections: Vec<Connection>) -> Result<LoadResult> {
        let (next_index, result, start_time) = (Cell::new(0), RefCell::new(LoadResult::default()), Instant::now());
        let drive_connection = async |mut connection: Connection| loop {
            let (mut send_time, index) = (Instant::now(), next_index.replace(next_index.get() + 1));
            let schedule_request = |rate| send_time.max(start_time + Duration::from_secs_f64(index as f64 / rate));
            let due_time = self.target_rate.map_or(send_time, schedule_request);
            let is_finished = due_time - start_time > self.max_duration || self.stop_flag.is_some_and(Cell::get);
            if is_finished || (!self.repeat && index >= self.requests.len()) {
                return anyhow::Ok(connection);
            }
            if due_time > send_time {
                tokio::time::sleep_until(due_time.into()).await;
                send_time = Instant::now();
            }
            let outcome = connection.send_request(&self.requests[index % self.requests.len()]).await?;
            let mut result = result.borrow_mut();
            result.record(outcome, send_time.elapsed());
            result.sample_responses[outcome as usize].get_or_insert_with(|| connection.format_last_response());
        };
        // All connections share one task, and Tokio's cooperative budget would make most of their polls return early.
        // They are closed after `elapsed` is read, so closing them is not timed.
        let _connections = unconstrained(try_join_all(connections.into_iter().map(drive_connection))).await?;
        Ok(LoadResult { elapsed: start_time.elapsed(), ..result.into_inner() })
    }
}

#[derive(Default)]
pub struct LoadResult {
    /// From the first request to the last response.
    pub elapsed: Duration,
    /// Indexed by `Outcome`.
    latencies: [Vec<Duration>; 4],
    /// The first response with each `Outcome`.
    sample_responses: [Option<String>; 4],
}

impl LoadResult {
    pub fn record(&mut self, outcome: Outcome, latency: Duration) {
        self.latencies[outcome as usize].push(latency);
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.latencies[outcome as usize].len()
    }

    pub fn count_all(&self) -> usize {
        self.latencies.iter().map(Vec::len).sum()
    }

    /// Responses with `outcome` per second of `elapsed`.
    pub fn compute_rate(&self, outcome: Outcome) -> f64 {
        self.count(outcome) as f64 / self.elapsed.as_secs_f64()
    }

    /// Returns NaN if no response had `outcome`.
    pub fn compute_latency_ms(&self, outcome: Outcome, percentile: usize) -> f64 {
        let mut latencies = self.latencies[outcome as usize].clone();
        let Some(last_index) = latencies.len().checked_sub(1) else {
            return f64::NAN;
        };
        latencies.select_nth_unstable(last_index * percentile / 100).1.as_secs_f64() * 1000.0
    }

    /// Fails if any response had an outcome that is not in `expected`.
    pub fn check_outcomes(&self, expected: &[Outcome]) -> Result<()> {
        let [success, rejected, busy, failed] = self.latencies.each_ref().map(Vec::len);
        for (index, latencies) in self.latencies.iter().enumerate() {
            ensure!(
                latencies.is_empty() || expected.iter().any(|outcome| *outcome as usize == index),
                "unexpected outcomes (success={success}, rejected={rejected}, busy={busy}, failed={failed}), such as:\n{}",
                self.sample_responses[index].as_deref().unwrap_or_default()
            );
        }
        Ok(())
    }

    /// Returns `self` if `check_outcomes` passes.
    pub fn require_outcomes(self, expected: &[Outcome]) -> Result<Self> {
        self.check_outcomes(expected).map(|()| self)
    }
}
