//! "Remind me": one email, shortly before a sale opens.

use std::sync::Arc;

use doorbuster_app::{email::Email, i18n::Language};
use doorbuster_domain::{
    ids::{SaleId, ShopperId},
    live::SaleState,
    time::MINUTE_SECONDS,
    translatable,
};
use serde::{Deserialize, Serialize};
use sqlx::QueryBuilder;

use super::mailer::Mailer;
use crate::{
    catalog::Catalog,
    identity::Shopper,
    infra::{
        database::{Database, push_in_list},
        error::{Error, Result},
        job_queue::{Job, JobError, JobOutcome, JobQueue, NewJob, QueueName, insert_jobs},
        shop_settings::ShopSettings,
    },
};

/// How long before the start of a sale its reminders are sent.
pub const REMINDER_LEAD_SECONDS: i64 = 15 * MINUTE_SECONDS;
const BATCH_SIZE: i64 = 2000;

#[derive(Serialize, Deserialize)]
pub struct ReminderJob {
    #[serde(rename = "sale")]
    pub sale_id: SaleId,
    #[serde(rename = "shopper")]
    pub shopper_id: i64,
}

impl Job for ReminderJob {
    const NAME: &str = "reminder";

    fn queue(&self) -> QueueName {
        QueueName::BulkEmail
    }
}

pub struct Reminders {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    job_queue: Arc<JobQueue>,
    catalog: Arc<Catalog>,
    mailer: Arc<Mailer>,
}

impl Reminders {
    pub fn new(
        database: Arc<Database>,
        settings: Arc<ShopSettings>,
        job_queue: Arc<JobQueue>,
        catalog: Arc<Catalog>,
        mailer: Arc<Mailer>,
    ) -> Self {
        Self { database, settings, job_queue, catalog, mailer }
    }

    pub async fn subscribe(&self, shopper: &Shopper, sale_id: SaleId) -> Result<()> {
        let sale = self.catalog.get_published_sale(sale_id).await?;
        let now = self.database.now();
        if sale.state(now) != SaleState::Upcoming {
            return Err(Error::conflict("already_started", translatable!("This sale has opened already.")));
        }
        if !self.mailer.is_configured() {
            let message = translatable!("This shop sends no mail. Add the opening to your calendar.");
            return Err(Error::conflict("no_mail", message));
        }
        // A reminder that was sent before the sale was postponed is sent again.
        let is_due = sale.terms.window.start_time < now.add_seconds(REMINDER_LEAD_SECONDS);
        sqlx::query(
            "INSERT INTO reminders (sale_id, shopper_id) VALUES (?, ?) ON DUPLICATE KEY UPDATE sent = sent AND ?",
        )
        .bind(sale_id)
        .bind(shopper.id)
        .bind(is_due)
        .execute(self.database.pool()?)
        .await?;
        Ok(())
    }

    /// Enqueues a job for each reminder that is due.
    pub async fn enqueue_due(&self) -> Result<()> {
        let sale_ids: Vec<SaleId> = sqlx::query_scalar(
            "SELECT id FROM sales WHERE id IN (SELECT DISTINCT sale_id FROM reminders WHERE sent = FALSE) \
             AND published AND start_time < ?",
        )
        .bind(self.database.now().add_seconds(REMINDER_LEAD_SECONDS))
        .fetch_all(self.database.pool()?)
        .await?;
        for sale_id in sale_ids {
            while self.enqueue_batch(sale_id).await? > 0 {}
        }
        Ok(())
    }

    /// Returns the number of jobs enqueued.
    async fn enqueue_batch(&self, sale_id: SaleId) -> Result<usize> {
        let mut transaction = self.database.begin().await?;
        let shopper_ids: Vec<ShopperId> = sqlx::query_scalar(
            "SELECT shopper_id FROM reminders WHERE sent = FALSE AND sale_id = ? LIMIT ? FOR UPDATE SKIP LOCKED",
        )
        .bind(sale_id)
        .bind(BATCH_SIZE)
        .fetch_all(&mut *transaction)
        .await?;
        if shopper_ids.is_empty() {
            return Ok(0);
        }
        let now = self.database.now();
        let build_job = |shopper_id: &ShopperId| NewJob::new(&ReminderJob { sale_id, shopper_id: shopper_id.0 }, now);
        let jobs = shopper_ids.iter().map(build_job).collect::<Result<Vec<_>>>()?;
        let mut update = QueryBuilder::new("UPDATE reminders SET sent = TRUE WHERE sale_id = ");
        push_in_list(update.push_bind(sale_id).push(" AND shopper_id IN "), shopper_ids);
        update.build().execute(&mut *transaction).await?;
        insert_jobs(&mut transaction, &jobs).await?;
        transaction.commit().await?;
        self.job_queue.notify(&jobs);
        Ok(jobs.len())
    }

    /// Sends nothing if the sale has ended or is no longer published.
    pub async fn send_reminder(&self, job: ReminderJob) -> Result<JobOutcome, JobError> {
        let sale = match self.catalog.get_published_sale(job.sale_id).await {
            Ok(sale) if self.database.now() < sale.terms.window.end_time => sale,
            Ok(_) | Err(Error::NotFound) => return Ok(JobOutcome::Done),
            Err(error) => return Err(error.into()),
        };
        let (recipient, language_tag): (String, String) =
            sqlx::query_as("SELECT email, language FROM shoppers WHERE id = ?")
                .bind(job.shopper_id)
                .fetch_one(self.database.pool()?)
                .await?;
        let site = self.settings.site();
        let language = Language::negotiate(&site.profile, [language_tag.as_str()]);
        self.mailer.send(&recipient, language.with_locale(|| Email::reminder(&site, &sale))).await
    }
}
