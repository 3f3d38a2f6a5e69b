//! Failed jobs, which staff can list, retry or discard. Webhooks are excluded: they have their own delivery log.

use doorbuster_app::admin::models::FailedJob;
use doorbuster_domain::{role::Role, time::Timestamp};
use sqlx::FromRow;

use crate::{
    identity::{Operator, SignInEmailJob},
    infra::{
        activity_log,
        database::Database,
        error::Result,
        job_queue::{JobQueue, parse_job},
    },
    inventory::jobs::{CheckPaymentJob, OpenCheckoutJob},
    notifications::{OrderEmailJob, ReminderJob, StaffEmailJob},
};

const MAX_LISTED_JOBS: i64 = 200;

/// Expands to the SQL condition on the rows of `outbox` that this module handles.
macro_rules! sql_is_failed {
    () => {
        "failures > 0 AND queue <> 'webhooks'"
    };
}

#[derive(FromRow)]
struct FailedJobRow {
    id: i64,
    payload: String,
    failures: i64,
    last_error: String,
    due_at: Timestamp,
}

/// Returns the jobs with the most failures.
pub async fn list_failed_jobs(database: &Database, operator: &Operator) -> Result<Vec<FailedJob>> {
    operator.require_role(Role::Manager)?;
    let rows: Vec<FailedJobRow> = sqlx::query_as(concat!(
        "SELECT id, task AS payload, failures, last_error, due_at FROM outbox WHERE ",
        sql_is_failed!(),
        " ORDER BY failures DESC LIMIT ?"
    ))
    .bind(MAX_LISTED_JOBS)
    .fetch_all(database.pool()?)
    .await?;
    let jobs = rows.into_iter().map(|row| FailedJob {
        id: row.id,
        description: describe_job(&row.payload),
        failure_count: row.failures,
        last_error: row.last_error,
        next_attempt_at: row.due_at,
    });
    Ok(jobs.collect())
}

/// Never includes the text of an email, which may contain a sign-in code.
fn describe_job(payload: &str) -> String {
    let describe_provider_call = |order_id| format!("Call to Stripe about order {order_id}");
    parse_job(payload)
        .map(|job: SignInEmailJob| format!("Sign-in mail to {}", job.to))
        .or_else(|| parse_job(payload).map(|job: StaffEmailJob| format!("Mail to {}", job.to)))
        .or_else(|| parse_job(payload).map(|job: OrderEmailJob| format!("Mail about order {}", job.order_id)))
        .or_else(|| parse_job(payload).map(|job: ReminderJob| format!("Reminder mail for sale {}", job.sale_id)))
        .or_else(|| parse_job(payload).map(|job: OpenCheckoutJob| describe_provider_call(job.order_id)))
        .or_else(|| parse_job(payload).map(|job: CheckPaymentJob| describe_provider_call(job.order_id)))
        .unwrap_or_else(|| "Passing on news".to_owned())
}

/// Whether the Attention page lists a failed job or an open payment flag.
pub async fn needs_attention(database: &Database) -> Result<bool> {
    let query = sqlx::query_scalar(concat!(
        "SELECT EXISTS (SELECT 1 FROM outbox WHERE ",
        sql_is_failed!(),
        ") OR EXISTS (SELECT 1 FROM flags WHERE NOT dealt_with)"
    ));
    Ok(query.fetch_one(database.pool()?).await?)
}

/// Makes every failed job due now.
pub async fn retry_failed_jobs(database: &Database, job_queue: &JobQueue, operator: &Operator) -> Result<()> {
    operator.require_role(Role::Manager)?;
    sqlx::query(concat!("UPDATE outbox SET due_at = ? WHERE ", sql_is_failed!()))
        .bind(database.now())
        .execute(database.pool()?)
        .await?;
    job_queue.notify_all();
    Ok(())
}

pub async fn discard_failed_job(database: &Database, operator: &Operator, job_id: i64) -> Result<()> {
    operator.require_role(Role::Manager)?;
    let mut transaction = database.begin().await?;
    sqlx::query(concat!("DELETE FROM outbox WHERE id = ? AND ", sql_is_failed!()))
        .bind(job_id)
        .execute(&mut *transaction)
        .await?;
    activity_log::record(&mut transaction, &operator.name, &format!("Discarded stuck task {job_id}"), database.now())
        .await?;
    transaction.commit().await
}
