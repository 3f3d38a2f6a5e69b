//! Queries on the `outbox` table. Each handles a batch of jobs.

use doorbuster_domain::time::Timestamp;
use sqlx::{Encode, FromRow, MySql, MySqlConnection, QueryBuilder, Type};

use super::job::{NewJob, QueueName};
use crate::infra::{database::push_in_list, error::Result};

/// The clause that ends every `INSERT` into `outbox`.
pub const MERGE_DUPLICATE_JOBS: &str = " ON DUPLICATE KEY UPDATE due_at = LEAST(due_at, VALUES(due_at)), \
                                        priority = GREATEST(priority, VALUES(priority))";

const MAX_ROWS_PER_INSERT: usize = 1000;
/// This process's estimate of MySQL's time may be slightly behind the due time of a job that was just stored.
const CLOCK_TOLERANCE_MS: i64 = 50;

#[derive(FromRow)]
pub struct ClaimedJob {
    #[sqlx(rename = "task")]
    pub payload: String,
    /// The values before the claim.
    #[sqlx(flatten)]
    pub schedule: Schedule,
}

#[derive(FromRow)]
pub struct Schedule {
    pub id: i64,
    pub due_at: Timestamp,
    #[sqlx(rename = "failures")]
    pub failure_count: i64,
    pub last_error: Option<String>,
}

/// Inserts `jobs`. Call it in the transaction that causes them, and call `JobQueue::notify` after the commit.
pub async fn insert_jobs(connection: &mut MySqlConnection, jobs: &[NewJob]) -> Result<()> {
    for chunk in jobs.chunks(MAX_ROWS_PER_INSERT) {
        let mut query = QueryBuilder::new("INSERT INTO outbox (queue, task, due_at, priority, deduplication_key) ");
        query.push_values(chunk, |mut row, job| {
            row.push_bind(job.queue.as_str())
                .push_bind(&job.payload)
                .push_bind(job.due_at)
                .push_bind(job.priority as i64)
                .push_bind(&job.deduplication_key);
        });
        query.push(MERGE_DUPLICATE_JOBS).build().persistent(chunk.len() == 1).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Leases up to `limit` due jobs by moving their due time to `leased_until`. It clears their deduplication keys: a
/// duplicate that is added from now on may follow a change that this run does not see.
pub async fn claim_jobs(
    connection: &mut MySqlConnection,
    queue: QueueName,
    limit: usize,
    now: Timestamp,
    leased_until: Timestamp,
) -> Result<Vec<ClaimedJob>> {
    if limit == 0 {
        return Ok(Vec::new());
    }
    // Listing the priorities makes this one index range for each, so that no job is read before it is due.
    let jobs: Vec<ClaimedJob> = sqlx::query_as(
        "SELECT id, task, due_at, failures, last_error FROM outbox FORCE INDEX (by_due) \
         WHERE queue = ? AND priority IN (1, 0) AND due_at <= ? \
         ORDER BY priority DESC, due_at LIMIT ? FOR UPDATE SKIP LOCKED",
    )
    .bind(queue.as_str())
    .bind(now.0 + CLOCK_TOLERANCE_MS)
    .bind(limit as i64)
    .fetch_all(&mut *connection)
    .await?;
    if !jobs.is_empty() {
        let mut query =
            QueryBuilder::new("UPDATE outbox FORCE INDEX (PRIMARY) SET deduplication_key = NULL, due_at = ");
        query.push_bind(leased_until).push(" WHERE id IN ");
        push_in_list(&mut query, jobs.iter().map(|job| job.schedule.id));
        query.build().execute(connection).await?;
    }
    Ok(jobs)
}

/// Locks the jobs among `ids` that still exist, and returns their ids.
pub async fn lock_jobs(connection: &mut MySqlConnection, ids: &[i64]) -> Result<Vec<i64>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut query = QueryBuilder::new("SELECT id FROM outbox FORCE INDEX (PRIMARY) WHERE id IN ");
    push_in_list(&mut query, ids.iter().copied());
    Ok(query.push(" FOR UPDATE").build_query_scalar().fetch_all(connection).await?)
}

pub async fn delete_jobs(connection: &mut MySqlConnection, ids: &[i64]) -> Result<()> {
    if !ids.is_empty() {
        // Without the hint, MySQL scans a small table, and waits for the locks of other workers' rows.
        let mut query = QueryBuilder::new("DELETE outbox FROM outbox FORCE INDEX (PRIMARY) WHERE id IN ");
        push_in_list(&mut query, ids.iter().copied());
        query.build().execute(connection).await?;
    }
    Ok(())
}

pub async fn reschedule_jobs(connection: &mut MySqlConnection, schedules: &[Schedule]) -> Result<()> {
    if schedules.is_empty() {
        return Ok(());
    }
    let mut query = QueryBuilder::new("UPDATE outbox FORCE INDEX (PRIMARY) SET due_at = ");
    push_value_by_id(&mut query, schedules, |schedule| schedule.due_at);
    push_value_by_id(query.push(", failures = "), schedules, |schedule| schedule.failure_count);
    push_value_by_id(query.push(", last_error = "), schedules, |schedule| schedule.last_error.clone());
    push_in_list(query.push(" WHERE id IN "), schedules.iter().map(|schedule| schedule.id));
    query.build().persistent(schedules.len() == 1).execute(connection).await?;
    Ok(())
}

/// Appends a `CASE` expression that gives each row its own value.
fn push_value_by_id<'value, Value: Encode<'value, MySql> + Type<MySql>>(
    query: &mut QueryBuilder<MySql>,
    schedules: &[Schedule],
    get_value: impl Fn(&Schedule) -> Value,
) {
    query.push("CASE id");
    for schedule in schedules {
        query.push(" WHEN ").push_bind(schedule.id).push(" THEN ").push_bind(get_value(schedule));
    }
    query.push(" END");
}
