//! The fault types, their selection by seed, and their injection.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use strum::VariantArray;

use super::{
    history::now_ms,
    mysql_proxy::{NetworkFault, Step},
    processes::PROCESS_COUNT,
    run::Run,
    workload::ClientNetwork,
};
use crate::support::{redis_deployment::Topology, test_app::send_signal, wait_until};

const FAULTS_PER_SEED: usize = 4;
/// Each group of this many consecutive seeds, starting at 0, covers every fault once.
pub const SEEDS_PER_ROUND: u64 = (Fault::VARIANTS.len() / FAULTS_PER_SEED) as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Fault {
    ProcessKilled,
    ProcessFrozen,
    RollingRestart,
    ClockSkewed,
    RedisKilled,
    RedisFlushed,
    RedisRestored,
    RedisOutOfMemory,
    RedisFailedOver,
    RedisResharded,
    MySqlKilled,
    MySqlStalled,
    DisconnectBeforeCommit,
    DisconnectAfterCommit,
    ResponsesLost,
    ClientsDisconnect,
}

impl Fault {
    pub fn select_for_seed(seed: u64) -> Vec<Self> {
        let (mut rng, mut faults) = (StdRng::seed_from_u64(seed / SEEDS_PER_ROUND), Self::VARIANTS.to_vec());
        let fits_one_redis = |group: &[Self]| {
            group
                .iter()
                .filter_map(Self::get_required_topology)
                .all(|required| required == Self::get_topology_for(group))
        };
        loop {
            faults.shuffle(&mut rng);
            if faults.chunks(FAULTS_PER_SEED).all(fits_one_redis) {
                return faults.chunks(FAULTS_PER_SEED).nth((seed % SEEDS_PER_ROUND) as usize).unwrap().to_vec();
            }
        }
    }

    pub fn get_topology_for(faults: &[Self]) -> Topology {
        faults.iter().find_map(Self::get_required_topology).unwrap_or(Topology::Single)
    }

    fn get_required_topology(&self) -> Option<Topology> {
        match self {
            Self::RedisKilled | Self::RedisRestored => Some(Topology::Single),
            Self::RedisFailedOver => Some(Topology::Sentinel),
            Self::RedisResharded => Some(Topology::Cluster),
            _ => None,
        }
    }
}

/// Stopped by SIGSTOP until this is dropped.
struct SuspendedProcess(u32);

impl SuspendedProcess {
    fn new(process: u32) -> Self {
        send_signal(process, "STOP");
        Self(process)
    }
}

impl Drop for SuspendedProcess {
    fn drop(&mut self) {
        send_signal(self.0, "CONT");
    }
}

impl Run<'_> {
    /// Returns when the fault has ended.
    pub async fn inject_fault(&mut self, fault: Fault) {
        let target = self.rng.random_range(0..PROCESS_COUNT);
        self.wait_for_transaction(target).await;
        match fault {
            Fault::ProcessKilled => {
                self.processes[target].kill();
                self.wait_until_selling("with a process dead").await;
                self.processes[target].start().await;
            }
            Fault::ProcessFrozen => {
                let frozen = SuspendedProcess::new(self.processes[target].id());
                self.processes[target].leave_balancer();
                // The longest duration exceeds MySQL's timeout for an idle transaction.
                self.sleep_for_one_of(&[200, 1200, 5500]).await;
                self.wait_until_selling("with a process frozen").await;
                drop(frozen);
                self.processes[target].join_balancer();
            }
            Fault::RollingRestart => {
                for offset in 0..PROCESS_COUNT {
                    let process = &mut self.processes[(target + offset) % PROCESS_COUNT];
                    process.stop().await;
                    process.start().await;
                }
            }
            Fault::ClockSkewed => self.skew_clock(target).await,
            Fault::RedisKilled => {
                self.redis.nodes[0].kill();
                self.wait_until_selling("with Redis dead").await;
                self.redis.nodes[0].start().await;
            }
            Fault::RedisFlushed => {
                for _ in 0..3 {
                    // A master may have been demoted since it was found.
                    wait_until("a flush", async || self.send_to_masters("FLUSHALL").await).await;
                    self.sleep_for_one_of(&[10, 150]).await;
                }
            }
            Fault::RedisRestored => {
                wait_until("a key to save", async || self.redis.nodes[0].call::<i64>("DBSIZE") > 0).await;
                self.redis.nodes[0].call::<()>("SAVE");
                self.wait_until_selling("after the snapshot").await;
                self.redis.nodes[0].kill();
                self.redis.nodes[0].start().await;
                // Lets the processes reconnect and read the stale counters before the next fault.
                self.sleep_for_one_of(&[600]).await;
            }
            Fault::RedisOutOfMemory => {
                let policy = ["noeviction", "allkeys-random"].choose(&mut self.rng).unwrap();
                assert!(self.send_to_masters(&format!("CONFIG SET maxmemory 1 maxmemory-policy {policy}")).await);
                self.sleep_for_one_of(&[200, 800]).await;
                self.wait_until_selling("with Redis full").await;
                assert!(self.send_to_masters("CONFIG SET maxmemory 0").await);
            }
            Fault::RedisFailedOver => self.redis.fail_over().await,
            Fault::RedisResharded => _ = self.redis.reshard().await,
            Fault::MySqlKilled => {
                self.environment.kill_mysql();
                self.sleep_for_one_of(&[0, 1200]).await;
                self.check_pages().await;
                self.environment.restart_mysql().await;
            }
            Fault::MySqlStalled => {
                let _frozen = SuspendedProcess::new(self.environment.get_mysql_pid());
                self.sleep_for_one_of(&[300, 1200, 3200]).await;
                self.check_pages().await;
            }
            Fault::DisconnectBeforeCommit => {
                self.inject_on_every_proxy(Step::Commit, NetworkFault::DisconnectBefore).await
            }
            Fault::DisconnectAfterCommit => {
                self.inject_on_every_proxy(Step::Commit, NetworkFault::DisconnectAfter).await
            }
            Fault::ResponsesLost => {
                // Redis runs the paused scripts after their callers have timed out.
                assert!(self.send_to_masters("CLIENT PAUSE 700 WRITE").await);
                self.inject_on_every_proxy(Step::Write, NetworkFault::DisconnectAfter).await;
                self.disrupt_calls(ClientNetwork::DropsResponses).await;
            }
            Fault::ClientsDisconnect => self.disrupt_calls(ClientNetwork::Disconnects).await,
        }
    }

    /// Returns while `process` has a transaction in flight.
    async fn wait_for_transaction(&mut self, process: usize) {
        let step = *[Step::Lock, Step::Write, Step::Commit].choose(&mut self.rng).unwrap();
        self.processes[process].proxy.inject(step, NetworkFault::Delay).await;
    }

    async fn sleep_for_one_of(&mut self, choices_ms: &[u64]) {
        tokio::time::sleep(Duration::from_millis(*choices_ms.choose(&mut self.rng).unwrap())).await;
    }

    async fn send_to_masters(&self, command: &str) -> bool {
        self.redis.find_masters().await.iter().all(|master| master.try_call::<()>(command).is_ok())
    }

    async fn inject_on_every_proxy(&self, step: Step, network_fault: NetworkFault) {
        futures_util::future::join_all(self.processes.iter().map(async |process| {
            for _ in 0..2 {
                process.proxy.inject(step, network_fault).await;
            }
        }))
        .await;
    }

    async fn disrupt_calls(&self, network: ClientNetwork) {
        self.workload.disrupted_call_count.store(0, Relaxed);
        *self.workload.network.lock() = network;
        wait_until("50 disrupted requests", async || self.workload.disrupted_call_count.load(Relaxed) >= 50).await;
        *self.workload.network.lock() = ClientNetwork::Healthy;
    }

    /// Skews the clock for the rest of the run, by enough to put the process outside every sale's window.
    async fn skew_clock(&mut self, target: usize) {
        let process = &mut self.processes[target];
        process.stop().await;
        process.clock_skew_minutes = self.rng.random_range(11..30) * [-1, 1].choose(&mut self.rng).unwrap();
        process.start().await;
        let date = jiff::fmt::rfc2822::parse(process.client().get("/healthz").await.header("date")).unwrap();
        let skew_ms = date.timestamp().as_millisecond() - now_ms();
        assert!((skew_ms - process.clock_skew_minutes * 60_000).abs() < 60_000, "the clock is {skew_ms} ms off");
        process.proxy.inject(Step::Commit, NetworkFault::Delay).await;
    }

    async fn check_pages(&self) {
        let paths = ["/".to_owned(), format!("/sales/{}", self.workload.sales[0].id)];
        let requests = self.processes.iter().flat_map(|process| paths.iter().map(|path| process.client().get(path)));
        let pages = tokio::time::timeout(super::RUN_TIMEOUT, futures_util::future::join_all(requests)).await;
        for page in pages.expect("pages should stay up without MySQL") {
            page.assert_status(200).assert_text("Trail Runner");
        }
    }
}
