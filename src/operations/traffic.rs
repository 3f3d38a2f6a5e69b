//! Counts of responses and of open live streams. Each process counts its own, and MySQL sums them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use doorbuster_domain::ids::{SaleId, VariantId};
use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, family::Family};
use sqlx::{FromRow, MySqlConnection, QueryBuilder};

use crate::{
    infra::{database::Database, error::Result, secret::generate_id},
    inventory::{
        Inventory,
        statistics::{Outcome, OutcomeKey},
    },
};

/// Precedes an outcome's code in the name of its row in `tallies`.
pub(super) const OUTCOME_TALLY_PREFIX: &str = "answer.";
const TIMELINE_SECONDS: i64 = 60;
const RETENTION_SECONDS: i64 = 10 * TIMELINE_SECONDS;
/// The time after the end of a second by which every process has written its counts.
const FLUSH_LAG_MS: i64 = 600;
/// Keeps a statement under MySQL's limit of 65,535 parameters.
const ROWS_PER_STATEMENT: usize = 5000;

pub struct Traffic {
    database: Arc<Database>,
    inventory: Arc<Inventory>,
    process_id: i64,
    /// Has no entry for a sale without open streams.
    watcher_counts: Mutex<HashMap<SaleId, usize>>,
    /// This process's responses since it started, by outcome.
    pub(super) response_totals: Family<[(&'static str, &'static str); 1], Counter>,
}

/// Counts as one open live stream until it is dropped.
pub struct Watcher<'a> {
    traffic: &'a Traffic,
    sale_id: SaleId,
}

/// One process's counts for one sale and second.
#[derive(Default, FromRow)]
struct Counts {
    #[sqlx(rename = "watching")]
    watchers: i64,
    #[sqlx(rename = "won")]
    reserved: i64,
    joined: i64,
    #[sqlx(rename = "refused")]
    rejected: i64,
    busy: i64,
}

#[derive(FromRow)]
struct TrafficRow {
    second: i64,
    #[sqlx(flatten)]
    counts: Counts,
}

pub(super) struct RecentTraffic {
    pub watcher_count: i64,
    /// The counts of reserved, joined, rejected and busy responses for each second, oldest first.
    pub timeline: Vec<[i64; 4]>,
}

// Both maps are sorted in primary key order, so that all processes acquire row locks in the same order.
type CountsBySecond = BTreeMap<(SaleId, i64), Counts>;
type CountsByOutcome = BTreeMap<(SaleId, &'static str, VariantId), i64>;

impl Traffic {
    pub fn new(database: Arc<Database>, inventory: Arc<Inventory>) -> Self {
        Self {
            database,
            inventory,
            process_id: generate_id(),
            watcher_counts: Mutex::default(),
            response_totals: Family::default(),
        }
    }

    pub fn register_watcher(&self, sale_id: SaleId) -> Watcher<'_> {
        *self.watcher_counts.lock().entry(sale_id).or_default() += 1;
        Watcher { traffic: self, sale_id }
    }

    /// Returns the number of this process's open live streams, over all sales.
    pub fn count_watchers(&self) -> usize {
        self.watcher_counts.lock().values().sum()
    }

    /// Adds the counts since the last call to MySQL. A failure loses them: no guarantee depends on these statistics.
    pub async fn flush(&self) -> Result<()> {
        let (by_second, by_outcome) = self.take_counts();
        if by_second.is_empty() {
            return Ok(());
        }
        let mut transaction = self.database.begin().await?;
        add_to_traffic(&mut transaction, self.process_id, by_second).await?;
        add_to_tallies(&mut transaction, by_outcome).await?;
        transaction.commit().await
    }

    fn take_counts(&self) -> (CountsBySecond, CountsByOutcome) {
        let current_second = self.database.now().0 / 1000;
        let (mut by_second, mut by_outcome) = (CountsBySecond::new(), CountsByOutcome::new());
        for (sale_id, count) in self.watcher_counts.lock().iter() {
            by_second.entry((*sale_id, current_second)).or_default().watchers = *count as i64;
        }
        for (OutcomeKey { sale_id, variant_id, outcome, second }, count) in self.inventory.statistics().take_counts() {
            let counts = by_second.entry((sale_id, second)).or_default();
            let (code, total) = match outcome {
                Outcome::Reserved => ("won", &mut counts.reserved),
                Outcome::Joined => ("joined", &mut counts.joined),
                Outcome::Rejected(reason) => (reason.code(), &mut counts.rejected),
                Outcome::Busy => ("busy", &mut counts.busy),
            };
            *total += count;
            *by_outcome.entry((sale_id, code, variant_id)).or_default() += count;
            self.response_totals.get_or_create(&[("outcome", code)]).inc_by(count as u64);
        }
        (by_second, by_outcome)
    }

    /// Deletes the counts older than `RETENTION_SECONDS`, and the tallies that were flushed after their sale's deletion.
    pub async fn delete_expired(&self) -> Result<()> {
        let pool = self.database.pool()?;
        let cutoff_second = self.database.now().0 / 1000 - RETENTION_SECONDS;
        sqlx::query("DELETE FROM traffic WHERE second < ?").bind(cutoff_second).execute(pool).await?;
        sqlx::query("DELETE FROM tallies WHERE sale_id NOT IN (SELECT id FROM sales)").execute(pool).await?;
        Ok(())
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let mut counts = self.traffic.watcher_counts.lock();
        match counts.get_mut(&self.sale_id) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = counts.remove(&self.sale_id),
        }
    }
}

async fn add_to_traffic(connection: &mut MySqlConnection, process_id: i64, counts: CountsBySecond) -> Result<()> {
    for rows in Vec::from_iter(counts).chunks(ROWS_PER_STATEMENT) {
        let mut query =
            QueryBuilder::new("INSERT INTO traffic (sale_id, second, process, watching, won, joined, refused, busy) ");
        query.push_values(rows, |mut values, ((sale_id, second), counts)| {
            values.push_bind(sale_id).push_bind(second).push_bind(process_id);
            for count in [counts.watchers, counts.reserved, counts.joined, counts.rejected, counts.busy] {
                values.push_bind(count);
            }
        });
        query.push(
            " ON DUPLICATE KEY UPDATE watching = GREATEST(watching, VALUES(watching)), won = won + VALUES(won), \
             joined = joined + VALUES(joined), refused = refused + VALUES(refused), busy = busy + VALUES(busy)",
        );
        query.build().persistent(false).execute(&mut *connection).await?;
    }
    Ok(())
}

async fn add_to_tallies(connection: &mut MySqlConnection, counts: CountsByOutcome) -> Result<()> {
    for rows in Vec::from_iter(counts).chunks(ROWS_PER_STATEMENT) {
        let mut query = QueryBuilder::new("INSERT INTO tallies (sale_id, name, variant_id, total) ");
        query.push_values(rows, |mut values, ((sale_id, code, variant_id), count)| {
            values
                .push_bind(sale_id)
                .push_bind([OUTCOME_TALLY_PREFIX, code].concat())
                .push_bind(variant_id)
                .push_bind(count);
        });
        query.push(" ON DUPLICATE KEY UPDATE total = total + VALUES(total)");
        query.build().persistent(false).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Returns the last `TIMELINE_SECONDS` complete seconds of `sale_id`, summed over all processes.
pub(super) async fn load_recent_traffic(database: &Database, sale_id: SaleId) -> Result<RecentTraffic> {
    let last_second = (database.now().0 - FLUSH_LAG_MS) / 1000 - 1;
    let first_second = last_second - TIMELINE_SECONDS + 1;
    let rows: Vec<TrafficRow> = sqlx::query_as(
        "SELECT second, watching, won, joined, refused, busy FROM traffic WHERE sale_id = ? AND second BETWEEN ? AND ?",
    )
    .bind(sale_id)
    .bind(first_second)
    .bind(last_second)
    .fetch_all(database.pool()?)
    .await?;
    let (mut watcher_counts, mut timeline) = ([0; TIMELINE_SECONDS as usize], vec![[0; 4]; TIMELINE_SECONDS as usize]);
    for TrafficRow { second, counts: Counts { watchers, reserved, joined, rejected, busy } } in rows {
        let index = (second - first_second) as usize;
        watcher_counts[index] += watchers;
        timeline[index].iter_mut().zip([reserved, joined, rejected, busy]).for_each(|(sum, count)| *sum += count);
    }
    // A process under load may skip a second, so take the larger of the last two counts.
    Ok(RecentTraffic { watcher_count: watcher_counts.into_iter().rev().take(2).max().unwrap_or_default(), timeline })
}
