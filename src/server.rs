//! The life cycle of a serving process, from startup to graceful shutdown.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::{
    app_state::AppState,
    http::{self, HttpThread},
    infra::config::Config,
    jobs,
    operations::metrics::METRICS_CONTENT_TYPE,
};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Server {
    pub state: &'static AppState,
    listener: TcpListener,
    threads: &'static [HttpThread],
}

impl Server {
    /// Binds the listeners and starts the background work. `run_until` accepts the shop's connections.
    pub async fn start(config: &Config, is_demo: bool) -> Result<Self> {
        let address = config.shop.listen;
        let listener = http::listen(address).with_context(|| {
            format!("cannot listen on {address}; choose another address with --listen or DOORBUSTER_LISTEN")
        })?;
        let state = AppState::open(config, listener.local_addr()?, http::ASSETS_DIRECTORY, is_demo).await?;
        if let Some(metrics_address) = config.shop.metrics_listen {
            serve_metrics(state, metrics_address)?;
        }
        jobs::start_scheduler(state).await?;
        jobs::start_workers(state);
        Ok(Self { state, listener, threads: http::start_threads(state)? })
    }

    /// Serves until `shutdown_signal` completes, then waits for the requests and batches in flight.
    pub async fn run_until(self, shutdown_signal: impl Future<Output = ()>) {
        let AppState { runtimes, database, .. } = self.state;
        runtimes.tasks.spawn(http::serve(self.state, self.listener, self.threads));
        shutdown_signal.await;
        runtimes.shutdown.cancel();
        runtimes.tasks.close();
        let drain = async {
            runtimes.tasks.wait().await;
            database.close().await;
        };
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, drain).await.is_err() {
            tracing::warn!("shutdown timed out; another process or the next start resumes the unfinished work");
        }
    }
}

/// Metrics have a separate listener, so that exposing the shop does not expose them.
fn serve_metrics(state: &'static AppState, address: SocketAddr) -> Result<()> {
    let listener = http::listen(address)
        .with_context(|| format!("cannot listen on {address}; choose another DOORBUSTER_METRICS_LISTEN"))?;
    let get_metrics = async move || ([(CONTENT_TYPE, METRICS_CONTENT_TYPE)], state.metrics.encode().await);
    tokio::spawn(axum::serve(listener, Router::new().route("/metrics", get(get_metrics))).into_future());
    Ok(())
}

/// Opens the state for a command that serves no requests and runs no background jobs.
pub async fn open_command_state(config: &Config) -> Result<&'static AppState> {
    AppState::open(config, config.shop.listen, http::ASSETS_DIRECTORY, false).await
}

/// Returns a future that completes on SIGINT or SIGTERM. The handlers are installed by this call, so that a signal
/// during startup is not lost.
pub fn listen_for_shutdown() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
