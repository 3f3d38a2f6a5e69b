//! This process's latest snapshot of each sale, with the set of people who have an order or an entry in it.
//!
//! Nothing here is trusted by itself. A decision made from a snapshot counts only once MySQL has confirmed its version.

use std::sync::Arc;

use doorbuster_domain::{
    ids::{PersonId, SaleId},
    inventory::{SaleChanges, SaleSnapshot},
};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};
use sqlx::MySqlConnection;

use crate::infra::{database::Database, error::Result};

/// Bounds the time that one batch spends on a sale whose participants this process does not know yet.
const MAX_ROWS_PER_READ: i64 = 10_000;

/// A position in a sale's orders and entries. Both are numbered from 1, and a number never changes its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cursor {
    order_count: i64,
    entry_count: i64,
}

impl Cursor {
    fn at_end_of(snapshot: &SaleSnapshot) -> Self {
        Self { order_count: snapshot.order_count, entry_count: snapshot.entry_count }
    }

    fn covers(self, other: Self) -> bool {
        self.order_count >= other.order_count && self.entry_count >= other.entry_count
    }

    fn combine(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            order_count: combine(self.order_count, other.order_count),
            entry_count: combine(self.entry_count, other.entry_count),
        }
    }
}

#[derive(Default)]
pub struct CachedSale {
    pub snapshot: Option<Arc<SaleSnapshot>>,
    /// The last transaction found that another process had changed the sale.
    pub is_contended: bool,
    /// Includes the owner of every order and entry up to `cursor`.
    participants: FxHashSet<PersonId>,
    cursor: Cursor,
}

impl CachedSale {
    pub fn is_known_participant(&self, person_id: PersonId) -> bool {
        self.participants.contains(&person_id)
    }

    /// Returns true only if the person has no order and no entry in `snapshot`.
    pub fn is_newcomer(&self, snapshot: &SaleSnapshot, person_id: PersonId) -> bool {
        self.cursor.covers(Cursor::at_end_of(snapshot)) && !self.is_known_participant(person_id)
    }

    /// Records what a transaction has read under the sale's lock.
    pub fn record_locked_read(&mut self, snapshot: &SaleSnapshot) {
        if !Cursor::at_end_of(snapshot).covers(self.cursor) {
            // MySQL has lost commits, and will give their numbers to other people.
            *self = Self::default();
        }
        self.is_contended = self.snapshot.as_ref().is_some_and(|cached| cached.version != snapshot.version);
    }

    pub fn record_commit(&mut self, sale: &SaleChanges) {
        self.add_participants(
            Cursor::at_end_of(&sale.before),
            Cursor::at_end_of(&sale.after),
            sale.list_new_participants(),
        );
        let is_complete = sale.changes.revised_input.is_none() && !sale.changes.deletes_sale;
        self.snapshot = is_complete.then(|| Arc::new(sale.after.clone()));
    }

    /// `person_ids` are the owners of the orders and entries after `start`, up to and including `end`.
    fn add_participants(&mut self, start: Cursor, end: Cursor, person_ids: impl IntoIterator<Item = PersonId>) {
        self.participants.extend(person_ids);
        if self.cursor.covers(start) {
            self.cursor = self.cursor.combine(end, i64::max);
        }
    }

    fn plan_read(&self, snapshot: &SaleSnapshot) -> Option<(Cursor, Cursor)> {
        let end =
            self.cursor.combine(Cursor::at_end_of(snapshot), |start, end| end.clamp(start, start + MAX_ROWS_PER_READ));
        (end != self.cursor).then_some((self.cursor, end))
    }
}

pub type SharedSale = Arc<RwLock<CachedSale>>;

/// Reads the participants between `sale`'s cursor and the end of `snapshot`, or the first of them if they are many.
pub async fn read_participants(
    connection: &mut MySqlConnection,
    sale: &SharedSale,
    snapshot: &SaleSnapshot,
) -> Result<()> {
    let Some((start, end)) = sale.read().plan_read(snapshot) else { return Ok(()) };
    let mut query = sqlx::query_scalar(
        "SELECT person FROM orders FORCE INDEX (PRIMARY) WHERE sale_id = ? AND number > ? AND number <= ? UNION ALL \
         SELECT person FROM entries FORCE INDEX (PRIMARY) WHERE sale_id = ? AND number > ? AND number <= ?",
    );
    for (after, last) in [(start.order_count, end.order_count), (start.entry_count, end.entry_count)] {
        query = query.bind(snapshot.sale_id).bind(after).bind(last);
    }
    let person_ids: Vec<PersonId> = query.fetch_all(connection).await?;
    sale.write().add_participants(start, end, person_ids);
    Ok(())
}

pub struct SnapshotCache {
    database: Arc<Database>,
    /// Each with the database's outage count when it was created. A server that answers after an outage may have lost commits.
    sales: RwLock<FxHashMap<SaleId, (u64, SharedSale)>>,
}

impl SnapshotCache {
    pub fn new(database: Arc<Database>) -> Self {
        Self { database, sales: RwLock::default() }
    }

    /// Calls `inspect` on the sale if it is cached.
    pub fn inspect<Output>(
        &self,
        sale_id: SaleId,
        inspect: impl FnOnce(&CachedSale) -> Option<Output>,
    ) -> Option<Output> {
        let sales = self.sales.read();
        let (_, sale) =
            sales.get(&sale_id).filter(|(outage_count, _)| *outage_count == self.database.get_outage_count())?;
        inspect(&sale.read())
    }

    /// Call this only for a sale that exists.
    pub fn get_or_create(&self, sale_id: SaleId) -> SharedSale {
        let (mut sales, current_count) = (self.sales.write(), self.database.get_outage_count());
        let (outage_count, sale) = sales.entry(sale_id).or_default();
        if std::mem::replace(outage_count, current_count) != current_count {
            *sale = SharedSale::default();
        }
        Arc::clone(sale)
    }

    pub fn evict(&self, sale_id: SaleId) {
        self.sales.write().remove(&sale_id);
    }

    /// Keeps only the sales that are published and have not ended.
    pub fn evict_idle(&self) {
        let now = self.database.now();
        let is_active = |snapshot: &Arc<SaleSnapshot>| snapshot.terms.published && now < snapshot.terms.window.end_time;
        self.sales.write().retain(|_, (_, sale)| sale.read().snapshot.as_ref().is_some_and(is_active));
    }
}

#[cfg(test)]
mod tests {
    use doorbuster_domain::sale::{DrawStage, Terms};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Commit {
            is_own: bool,
            added: Cursor,
        },
        /// Records one of this process's commits, in any order.
        RecordCommit(usize),
        BeginRead,
        FinishRead,
    }

    fn generate_step() -> impl Strategy<Value = Step> {
        let commit = (any::<bool>(), 0..3_i64, 0..3_i64).prop_map(|(is_own, order_count, entry_count)| Step::Commit {
            is_own,
            added: Cursor { order_count, entry_count },
        });
        prop_oneof![commit, (0..3_usize).prop_map(Step::RecordCommit), Just(Step::BeginRead), Just(Step::FinishRead)]
    }

    /// Each order and entry has a different owner.
    fn list_owners(start: Cursor, end: Cursor) -> impl Iterator<Item = PersonId> {
        (start.order_count + 1..=end.order_count).chain(-end.entry_count..-start.entry_count).map(PersonId)
    }

    fn build_snapshot(Cursor { order_count, entry_count }: Cursor) -> SaleSnapshot {
        let (terms, draw_stage) = (Terms::default(), DrawStage::Entering);
        SaleSnapshot {
            sale_id: SaleId(1),
            version: 1,
            terms,
            draw_stage,
            order_count,
            entry_count,
            due_at: None,
            variants: vec![],
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 2000, ..Default::default() })]

        #[test]
        fn no_participant_is_taken_for_a_newcomer(steps in proptest::collection::vec(generate_step(), 0..40)) {
            let (mut sale, mut stored) = (CachedSale::default(), Cursor::default());
            let (mut unrecorded, mut pending_read) = (Vec::new(), None);
            for step in steps {
                let range = match step {
                    Step::Commit { is_own, added } => {
                        let start = stored;
                        stored = stored.combine(added, |count, added| count + added);
                        unrecorded.extend(is_own.then_some((start, stored)));
                        None
                    }
                    Step::RecordCommit(index) => (index < unrecorded.len()).then(|| unrecorded.remove(index)),
                    Step::BeginRead => {
                        pending_read = sale.plan_read(&build_snapshot(stored));
                        None
                    }
                    Step::FinishRead => pending_read.take(),
                };
                if let Some((start, end)) = range {
                    sale.add_participants(start, end, list_owners(start, end));
                }
                let snapshot = build_snapshot(stored);
                prop_assert!(!list_owners(Cursor::default(), stored).any(|person_id| sale.is_newcomer(&snapshot, person_id)));
            }
            if let Some((start, end)) = sale.plan_read(&build_snapshot(stored)) {
                sale.add_participants(start, end, list_owners(start, end));
            }
            prop_assert!(sale.is_newcomer(&build_snapshot(stored), PersonId(0)), "one read completes the set");
        }
    }
}
