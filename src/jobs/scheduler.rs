//! The periodic jobs of every serving process. There is no leader: all processes can run a job concurrently.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{app_state::AppState, infra::error::Result};

const SHORT_JOB_TIMEOUT: Duration = Duration::from_secs(6);
const LONG_JOB_TIMEOUT: Duration = Duration::from_secs(300);

pub async fn start_scheduler(state: &'static AppState) -> Result<()> {
    // Loaded before the first request, which could otherwise use a revoked token.
    state.shoppers.load_revocations().await?;

    let (runtimes, shutdown) = (&state.runtimes, &state.runtimes.shutdown);
    let main = Scheduler { runtime: &runtimes.main, shutdown, timeout: SHORT_JOB_TIMEOUT };
    main.run_every(Duration::from_millis(500), || state.database.check_health());
    main.run_every(Duration::from_millis(500), || state.shoppers.load_revocations());
    main.run_every(Duration::from_millis(500), || state.settings.refresh());
    main.run_every(Duration::from_millis(500), || state.traffic.flush());
    main.run_every(Duration::from_millis(250), || state.inventory.expire_due_holds());
    // Detects an outage of Redis while no sale uses it.
    main.run_every(Duration::from_secs(2), || state.redis.read_clock());
    main.run_every(Duration::from_secs(5), || state.reminders.enqueue_due());
    // Keeps the cache filled, because pages are served from it while MySQL is unavailable.
    main.run_every(Duration::from_secs(5), || state.catalog.list_storefront_sales());
    main.run_every(Duration::from_secs(10), move || async move { evict_idle_entries(state) });

    let background = Scheduler { runtime: &runtimes.background, shutdown, timeout: LONG_JOB_TIMEOUT };
    background.run_every(Duration::from_millis(200), || state.inventory.run_due_draws());
    background.run_every(Duration::from_mins(5), || state.mailer.probe());
    background.run_every(Duration::from_mins(5), || state.payments.poll_refunds());
    background.run_every(Duration::from_mins(10), move || delete_expired_rows(state));
    Ok(())
}

fn evict_idle_entries(state: &AppState) {
    state.shoppers.evict_idle();
    state.shopper_sign_in.evict_idle();
    state.staff.evict_idle();
    state.inventory.evict_idle();
}

async fn delete_expired_rows(state: &AppState) -> Result<()> {
    state.shoppers.delete_expired_revocations().await?;
    state.shopper_sign_in.delete_expired().await?;
    state.staff.delete_expired().await?;
    state.webhooks.delete_old_deliveries().await?;
    state.load_tests.delete_abandoned_copies().await?;
    state.traffic.delete_expired().await?;
    state.images.delete_unused().await
}

struct Scheduler {
    runtime: &'static Handle,
    shutdown: &'static CancellationToken,
    /// The limit on one run of a job.
    timeout: Duration,
}

impl Scheduler {
    /// Runs `job` now, and again `interval` after the end of each run, until shutdown.
    ///
    /// The result is discarded: failures are logged where they occur, and the next run is the retry.
    fn run_every<Run: Future + Send>(&self, interval: Duration, job: impl Fn() -> Run + Send + 'static) {
        let timeout = self.timeout;
        self.runtime.spawn(self.shutdown.run_until_cancelled(async move {
            loop {
                let _ = tokio::time::timeout(timeout, job()).await;
                tokio::time::sleep(interval).await;
            }
        }));
    }
}
