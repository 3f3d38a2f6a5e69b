//! The two ways in which batches are applied and committed: from cached snapshots, or under their sales' locks.

use std::sync::Arc;

use doorbuster_domain::{
    command::{Command, Outcome},
    error::RuleError,
    ids::SaleId,
    inventory::{SaleAggregate, SaleChanges},
};

use super::{
    batch::{Outcomes, SaleBatch},
    jobs::build_jobs,
    queue::{Operation, PendingCommand},
    snapshots::SharedSale,
    store::{MAX_CLOCK_ERROR_MS, SaleTransaction, commit_if_unchanged},
    worker::Worker,
};
use crate::infra::{
    error::{Error, Result},
    job_queue::NewJob,
    secret::generate_id,
};

/// A sale's commands, partly or fully applied.
struct AppliedBatch {
    aggregate: SaleAggregate,
    outcomes: Vec<Result<Outcome, RuleError>>,
    /// Set if the batch is one exclusive operation, which has no entry in `outcomes`.
    exclusive_result: Option<Result<()>>,
    cached: SharedSale,
}

impl Worker {
    /// Commits in one round trip if every command is a newcomer's request, which a snapshot can decide without a read.
    /// Returns `None`, with nothing written, if not, or if a sale has changed.
    pub(super) async fn commit_from_snapshots(
        &self,
        batches: &[SaleBatch],
    ) -> Result<Option<Vec<(SaleChanges, Outcomes)>>> {
        let Some(applied) = batches.iter().map(|batch| self.apply_to_snapshot(batch)).collect() else {
            return Ok(None);
        };
        let (sales, outcomes, cached) = finish_aggregates(applied);
        let jobs = self.build_jobs(&sales)?;
        self.commit_starting.notify_waiters();
        if !commit_if_unchanged(&self.database, &sales, &jobs).await? {
            return Ok(None);
        }
        self.publish_commit(&sales, &cached, &jobs);
        Ok(Some(sales.into_iter().zip(outcomes).collect()))
    }

    fn apply_to_snapshot(&self, batch: &SaleBatch) -> Option<AppliedBatch> {
        let now = self.database.now();
        let mut aggregate = self.snapshots.inspect(batch.sale_id, |sale| {
            let snapshot =
                sale.snapshot.as_deref().filter(|snapshot| !sale.is_contended && !snapshot.terms.invite_only)?;
            // This close to the start or the end, only MySQL's own clock may decide.
            let boundaries = [snapshot.terms.window.start_time, snapshot.terms.window.end_time];
            if boundaries.iter().any(|boundary| (boundary.0 - now.0).abs() <= MAX_CLOCK_ERROR_MS) {
                return None;
            }
            let mut aggregate = SaleAggregate::new(snapshot.clone(), now, self.payment_options);
            for command in &batch.commands {
                let person_id = command.as_request()?.participant.person_id;
                sale.is_newcomer(snapshot, person_id).then(|| aggregate.load_person(person_id))?;
            }
            Some(aggregate)
        })?;
        let mut outcomes = Vec::with_capacity(batch.commands.len());
        let missing_reads = aggregate.apply_batch(&batch.list_commands(), &mut outcomes);
        let cached = self.snapshots.get_or_create(batch.sale_id);
        missing_reads.is_none().then_some(AppliedBatch { aggregate, outcomes, exclusive_result: None, cached })
    }

    /// Leaves in `batches` those that the result is for.
    pub(super) async fn commit_under_locks(
        self: &Arc<Self>,
        batches: &mut Vec<SaleBatch>,
    ) -> Result<Vec<(SaleChanges, Outcomes)>> {
        let sale_ids: Vec<SaleId> = batches.iter().map(|batch| batch.sale_id).collect();
        let (mut transaction, mut locked) = SaleTransaction::lock(&self.database, &sale_ids).await?;
        // A sale that another transaction has locked waits alone, so that it delays no other.
        for batch in batches.extract_if(.., |batch| !locked.contains_key(&batch.sale_id)) {
            self.spawn_transaction(vec![batch]);
        }
        // Contention for the lock makes batches larger, not smaller.
        // A command that arrived after the clock was read stays queued, since it would be dated before its arrival.
        batches.iter_mut().for_each(|batch| batch.take_waiting_commands(locked[&batch.sale_id].1));
        self.admit_reservations(batches).await;

        let mut applied = Vec::new();
        for batch in batches.iter() {
            let (snapshot, now) = locked.remove(&batch.sale_id).ok_or(Error::NotFound)?;
            let cached = self.snapshots.get_or_create(batch.sale_id);
            cached.write().record_locked_read(&snapshot);
            let aggregate = SaleAggregate::new(snapshot, now, self.payment_options);
            let mut sale = AppliedBatch { aggregate, outcomes: Vec::new(), exclusive_result: None, cached };
            sale.load_newcomers(&mut transaction, batch).await?;
            sale.apply_exclusive_operation(&mut transaction, batch).await?;
            applied.push(sale);
        }
        let commands: Vec<Vec<&Command>> = batches.iter().map(SaleBatch::list_commands).collect();
        loop {
            let mut incomplete = Vec::new();
            for (AppliedBatch { aggregate, outcomes, .. }, commands) in applied.iter_mut().zip(&commands) {
                incomplete.extend(aggregate.apply_batch(commands, outcomes).map(|reads| (aggregate, reads)));
            }
            if incomplete.is_empty() {
                break;
            }
            transaction.load(incomplete, &self.is_blocked).await?;
        }

        let (sales, outcomes, cached) = finish_aggregates(applied);
        let jobs = self.build_jobs(&sales)?;
        self.commit_starting.notify_waiters();
        transaction.commit(&sales, &jobs).await?;
        self.publish_commit(&sales, &cached, &jobs);
        Ok(sales.into_iter().zip(outcomes).collect())
    }

    fn build_jobs(&self, sales: &[SaleChanges]) -> Result<Vec<NewJob>> {
        let has_webhooks = self.settings.has_webhooks();
        Ok(sales
            .iter()
            .map(|sale| build_jobs(sale, has_webhooks))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Makes a commit known to the rest of this process.
    fn publish_commit(&self, sales: &[SaleChanges], cached: &[SharedSale], jobs: &[NewJob]) {
        for (sale, cached) in sales.iter().zip(cached) {
            cached.write().record_commit(sale);
            if sale.changes.is_edited || sale.changes.deletes_sale || sale.before.draw_stage != sale.after.draw_stage {
                self.settings.invalidate_pages();
            }
        }
        self.job_queue.notify(jobs);
    }
}

impl AppliedBatch {
    /// Marks the senders of `batch`'s requests who have no order or entry, so that nothing is read for them.
    async fn load_newcomers(&mut self, transaction: &mut SaleTransaction, batch: &SaleBatch) -> Result<()> {
        let mut requests = batch.commands.iter().filter_map(PendingCommand::as_request).peekable();
        if requests.peek().is_none() {
            return Ok(());
        }
        transaction.read_participants(&self.cached, self.aggregate.snapshot()).await?;
        let cached = self.cached.read();
        for person_id in requests.map(|request| request.participant.person_id) {
            let snapshot = self.aggregate.snapshot();
            if !snapshot.terms.invite_only && cached.is_newcomer(snapshot, person_id) {
                self.aggregate.load_person(person_id);
            }
        }
        Ok(())
    }

    async fn apply_exclusive_operation(&mut self, transaction: &mut SaleTransaction, batch: &SaleBatch) -> Result<()> {
        let (now, aggregate) = (self.aggregate.now(), &mut self.aggregate);
        let result = match batch.commands.first().map(|command| &command.operation) {
            None | Some(Operation::Apply(_)) => return Ok(()),
            Some(Operation::Revise { staff, description, revision }) => {
                let sale = transaction.find_sale(batch.sale_id).await?;
                aggregate.revise_sale(staff, description, sale, |sale, input| revision(sale, input, now))
            }
            Some(Operation::DeleteDraft { staff }) => aggregate.delete_draft(staff).map_err(Error::from),
            Some(Operation::DeleteRehearsal) => aggregate.delete_rehearsal().map_err(Error::from),
        };
        self.exclusive_result = Some(result);
        Ok(())
    }
}

fn finish_aggregates(applied: Vec<AppliedBatch>) -> (Vec<SaleChanges>, Vec<Outcomes>, Vec<SharedSale>) {
    let finish = |AppliedBatch { aggregate, outcomes, exclusive_result, cached }| {
        let outcomes = outcomes.into_iter().map(|outcome| outcome.map_err(Error::from));
        let outcomes: Outcomes =
            outcomes.chain(exclusive_result.map(|result| result.map(|()| Outcome::Done))).collect();
        (aggregate.finish(generate_id()), outcomes, cached)
    };
    applied.into_iter().map(finish).collect()
}
