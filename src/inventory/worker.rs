//! Runs batches: groups sales into transactions, reserves in Redis and sends the responses. `commit` does the rest.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use doorbuster_domain::{
    command::Command, ids::SaleId, inventory::SaleChanges, payment::PaymentOptions, time::Timestamp,
};
use futures_util::future::join_all;
use tokio::{
    sync::{Notify, mpsc},
    task::JoinHandle,
    time::timeout,
};

use super::{
    admission::Admission,
    batch::{Outcomes, SaleBatch},
    queue::{CommandQueues, PendingCommand, Response},
    snapshots::SnapshotCache,
    statistics::Statistics,
    store::BlockCheck,
};
use crate::infra::{
    database::Database, error::Error, job_queue::JobQueue, runtime::Runtimes, shop_settings::ShopSettings,
};

/// A transaction takes no more sales once it has this many commands. Each sale in it costs more than a command does, and
/// a sale that waits collects more commands to share that cost.
const MIN_SHARED_BATCH_SIZE: usize = 64;
/// A transaction that takes longer, as one does that waits for a lock, no longer delays those of other sales.
const MAX_EXCLUSIVE_DURATION: Duration = Duration::from_millis(20);
/// How long responses may wait for the next transaction to start its commit.
const MAX_RESPONSE_DELAY: Duration = Duration::from_millis(2);

pub struct Worker {
    pub database: Arc<Database>,
    pub job_queue: Arc<JobQueue>,
    pub settings: Arc<ShopSettings>,
    pub runtimes: Runtimes,
    pub admission: Admission,
    pub queues: Arc<CommandQueues>,
    pub snapshots: SnapshotCache,
    pub statistics: Statistics,
    pub payment_options: PaymentOptions,
    pub is_blocked: Box<BlockCheck>,
    /// Notified when a transaction is about to send its writes.
    pub commit_starting: Arc<Notify>,
}

impl Worker {
    /// Starts a transaction for the sales that have waited longest, whenever the previous one has ended.
    pub async fn dispatch_batches(self: Arc<Self>, mut ready_sales: mpsc::UnboundedReceiver<SaleId>) {
        while let Some(first_sale_id) = ready_sales.recv().await {
            let (mut batches, mut command_count) = (Vec::new(), 0);
            let mut next_sale_id = Some(first_sale_id);
            while let Some(sale_id) = next_sale_id {
                if let Some(permit) = self.queues.start_batch(sale_id) {
                    let mut batch = SaleBatch::new(sale_id, Vec::new(), Some(permit));
                    batch.take_waiting_commands(Timestamp(i64::MAX));
                    if batch.has_bulk_command() {
                        self.spawn_transaction(vec![batch]);
                    } else {
                        command_count += batch.commands.len();
                        batches.push(batch);
                    }
                }
                next_sale_id = (command_count < MIN_SHARED_BATCH_SIZE).then(|| ready_sales.try_recv().ok()).flatten();
            }
            if command_count > 0 {
                let _ = timeout(MAX_EXCLUSIVE_DURATION, self.spawn_transaction(batches)).await;
            }
        }
    }

    /// A graceful shutdown waits for the task.
    pub(super) fn spawn_transaction(self: &Arc<Self>, batches: Vec<SaleBatch>) -> JoinHandle<()> {
        self.runtimes.tasks.spawn(Arc::clone(self).run_transaction(batches))
    }

    async fn run_transaction(self: Arc<Self>, mut batches: Vec<SaleBatch>) {
        let started_at = Instant::now();
        self.admit_reservations(&mut batches).await;
        batches
            .extract_if(.., |batch| batch.commands.is_empty())
            .for_each(|batch| self.finish_batch(batch, None, Vec::new()));
        if batches.is_empty() {
            return;
        }
        let result = match self.commit_from_snapshots(&batches).await {
            Ok(None) => self.commit_under_locks(&mut batches).await,
            result => result.map(Option::unwrap_or_default),
        };
        let command_count = batches.iter().map(|batch| batch.commands.len()).sum();
        self.statistics.count_batch(command_count, started_at.elapsed());
        match result {
            Ok(results) => {
                for (batch, (sale, outcomes)) in batches.into_iter().zip(results) {
                    self.finish_batch(batch, Some(&sale), outcomes);
                }
            }
            Err(error) => {
                for mut batch in batches {
                    self.snapshots.evict(batch.sale_id);
                    if error == Error::Internal && command_count > 1 {
                        self.isolate_failure(&mut batch).await;
                    }
                    let outcomes = vec![Err(error.clone()); batch.commands.len()];
                    self.finish_batch(batch, None, outcomes);
                }
            }
        }
    }

    /// Runs each half of a batch that MySQL has refused as a transaction of its own, so that one command fails no other.
    async fn isolate_failure(self: &Arc<Self>, batch: &mut SaleBatch) {
        let second_half = batch.commands.split_off(batch.commands.len() / 2);
        for mut commands in [std::mem::take(&mut batch.commands), second_half] {
            commands.retain(|command| command.is_awaited(Instant::now()));
            let _ = self.spawn_transaction(vec![SaleBatch::new(batch.sale_id, commands, None)]).await;
        }
    }

    /// Moves the reservations that Redis denies to `denied`. Without Redis, all of them go on to MySQL.
    pub(super) async fn admit_reservations(&self, batches: &mut [SaleBatch]) {
        let admit = async |batch: &mut SaleBatch| {
            let unadmitted = batch.commands.iter().filter(|command| command.needs_admission);
            let requests: Vec<_> = unadmitted.filter_map(PendingCommand::as_request).copied().collect();
            if requests.is_empty() {
                return;
            }
            let (lease_id, decisions) = self.admission.reserve(batch.sale_id, &requests).await.unzip();
            batch.leases.extend(lease_id);
            let mut decisions = decisions.into_iter().flatten();
            let mut denials = Vec::new();
            let denied = batch.commands.extract_if(.., |command| {
                let denial = std::mem::take(&mut command.needs_admission).then(|| decisions.next()?.err()).flatten();
                denials.extend(denial);
                denial.is_some()
            });
            let denied: Vec<PendingCommand> = denied.collect();
            batch.denied.extend(denied.into_iter().zip(denials));
        };
        join_all(batches.iter_mut().map(admit)).await;
    }

    /// Updates Redis, and sends the responses. `sale` is `None` if nothing is known to have been committed.
    fn finish_batch(&self, batch: SaleBatch, sale: Option<&SaleChanges>, outcomes: Outcomes) {
        let mut counters = Vec::new();
        if let Some(sale) = sale {
            // Writing the counter of every requested variant repairs one that is wrong or missing.
            let mut variant_ids = BTreeSet::new();
            variant_ids.extend(batch.commands.iter().filter_map(|command| match command.as_command()? {
                Command::Reserve(request) => Some(request.variant_id),
                _ => None,
            }));
            let changed =
                sale.list_changed_variants().filter(|(before, after)| before.stock.available != after.stock.available);
            variant_ids.extend(changed.map(|(_, after)| after.variant_id));
            let variants = sale.after.variants.iter().filter(|variant| variant_ids.contains(&variant.variant_id));
            counters.extend(variants.map(|variant| (variant.variant_id, variant.stock.available)));
        }
        self.admission.settle(batch.sale_id, &batch.leases, &counters);
        let applied = batch.commands.into_iter().zip(outcomes).map(|(command, outcome)| (command, outcome.map(Ok)));
        self.send_responses(
            applied.chain(batch.denied.into_iter().map(|(command, denial)| (command, Ok(Err(denial))))).collect(),
        );
    }

    /// Writing responses occupies every core. If commands are waiting, it is therefore put off until their transaction
    /// has reached MySQL, and overlaps with that commit instead of delaying it.
    fn send_responses(&self, responses: Vec<(PendingCommand, Response)>) {
        let next_commit =
            self.queues.has_runnable_commands().then(|| Arc::clone(&self.commit_starting).notified_owned());
        self.runtimes.tasks.spawn(async move {
            if let Some(next_commit) = next_commit {
                let _ = timeout(MAX_RESPONSE_DELAY, next_commit).await;
            }
            responses.into_iter().for_each(|(command, response)| command.send_response(response));
        });
    }
}
