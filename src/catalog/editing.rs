//! Staff's use cases for sales. Reads bypass the cache and include drafts.

use doorbuster_domain::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
    role::Role,
    sale::{Sale, Terms},
    sale_input::SaleInput,
    time::{DAY_SECONDS, MINUTE_SECONDS, Timestamp},
};

use super::Catalog;
use crate::{
    identity::Operator,
    infra::{
        activity_log,
        error::{Error, Result},
        job_queue::insert_jobs,
    },
    inventory::{
        SaleEdit,
        jobs::build_sale_event_jobs,
        sales::{self, SaleFilter},
    },
};

const MAX_NOTICE_CHARS: usize = 500;
const MAX_POSTPONEMENT_MINUTES: i64 = 366 * DAY_SECONDS / MINUTE_SECONDS;

impl Catalog {
    pub async fn get_sale(&self, _: &Operator, id: SaleId) -> Result<Sale> {
        let sale = sales::find_sale(&mut *self.database.pool()?.acquire().await?, id).await?;
        if sale.terms.rehearsal { Err(Error::NotFound) } else { Ok(sale) }
    }

    /// Returns the newest first.
    pub async fn list_sales(&self, _: &Operator, before: Option<SaleId>, limit: usize) -> Result<Vec<Sale>> {
        sales::list_sales(&mut *self.database.pool()?.acquire().await?, SaleFilter::Newest { before, limit }).await
    }

    pub async fn create_sale(&self, operator: &Operator, input: SaleInput) -> Result<Sale> {
        operator.require_role(Role::Manager)?;
        Error::check_fields(input.validate(None))?;
        let mut transaction = self.database.begin().await?;
        let (terms, now) = (input.terms, self.database.now());
        let id = sales::insert_sales(&mut transaction, &[input]).await?.pop().ok_or(Error::Internal)?;
        let jobs = build_sale_event_jobs(id, Terms::default(), terms, self.settings.has_webhooks(), now)?;
        insert_jobs(&mut transaction, &jobs).await?;
        activity_log::record(&mut transaction, &operator.name, &format!("Created sale {id}"), now).await?;
        transaction.commit().await?;
        self.job_queue.notify(&jobs);
        self.settings.invalidate_pages();
        self.get_sale(operator, id).await
    }

    /// Creates a draft with the same goods and stock, which opens at the same time of day on a future date.
    pub async fn duplicate_sale(&self, operator: &Operator, id: SaleId) -> Result<Sale> {
        let mut input = SaleInput::copy_from(&self.get_sale(operator, id).await?);
        let window = &mut input.terms.window;
        let elapsed_seconds = window.start_time.seconds_until(self.database.now());
        let day_count = if elapsed_seconds > 0 { elapsed_seconds / DAY_SECONDS + 2 } else { 0 };
        let start_time = input.listing.time_zone.add_days(window.start_time, day_count);
        window.end_time = Timestamp(start_time.0 + window.end_time.0 - window.start_time.0);
        window.start_time = start_time;
        input.terms.published = false;
        self.create_sale(operator, input).await
    }

    /// Calls `revise` under the sale's lock with the sale, its editable form and the time, then validates and saves.
    ///
    /// `description` is a verb for the activity log, such as "Edited".
    pub async fn revise_sale(
        &self,
        operator: &Operator,
        id: SaleId,
        description: &str,
        revise: impl Fn(&Sale, &mut SaleInput, Timestamp) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Sale> {
        self.edit_sale(operator, id, description, SaleEdit::Revise(Box::new(revise))).await
    }

    pub async fn set_published(&self, operator: &Operator, id: SaleId, published: bool) -> Result<Sale> {
        self.revise_sale(operator, id, if published { "Published" } else { "Unpublished" }, move |_, input, now| {
            if published && input.terms.window.end_time <= now {
                return Err(Error::conflict("ended", "This draft's end has passed. Edit its times, then publish it."));
            }
            input.terms.published = published;
            Ok(())
        })
        .await
    }

    /// Keeps the sale's revision, because no form holds this setting.
    pub async fn set_paused(&self, operator: &Operator, id: SaleId, paused: bool) -> Result<Sale> {
        self.edit_sale(operator, id, if paused { "Paused" } else { "Resumed" }, SaleEdit::SetPaused(paused)).await
    }

    /// An empty `notice` removes the current one.
    pub async fn set_notice(&self, operator: &Operator, id: SaleId, notice: &str) -> Result<Sale> {
        operator.require_role(Role::Manager)?;
        if notice.chars().count() > MAX_NOTICE_CHARS {
            return Err(Error::invalid("notice", format!("Keep this to {MAX_NOTICE_CHARS} characters.")));
        }
        self.edit_sale(operator, id, "Changed the notice of", SaleEdit::SetNotice(notice.to_owned())).await
    }

    pub async fn postpone_sale(&self, operator: &Operator, id: SaleId, minutes: i64) -> Result<Sale> {
        if !(1..=MAX_POSTPONEMENT_MINUTES).contains(&minutes) {
            return Err(Error::invalid("minutes", "Enter a whole number of minutes, up to a year's worth."));
        }
        self.revise_sale(operator, id, "Postponed", move |_, input, now| {
            let window = &mut input.terms.window;
            if now >= window.start_time {
                let message = "This sale has opened already. Pause it, or edit its times.";
                return Err(Error::conflict("already_started", message));
            }
            window.start_time = window.start_time.add_seconds(minutes * MINUTE_SECONDS);
            window.end_time = window.end_time.add_seconds(minutes * MINUTE_SECONDS);
            Ok(())
        })
        .await
    }

    pub async fn end_sale(&self, operator: &Operator, id: SaleId) -> Result<Sale> {
        self.revise_sale(operator, id, "Ended", |_, input, now| {
            let window = &mut input.terms.window;
            if now <= window.start_time {
                let message = "This sale has not opened. Take it back to a draft instead.";
                return Err(Error::conflict("not_started", message));
            }
            window.end_time = window.end_time.min(now);
            Ok(())
        })
        .await
    }

    pub async fn adjust_stock(
        &self,
        operator: &Operator,
        id: SaleId,
        variant_id: VariantId,
        delta: Quantity,
    ) -> Result<Sale> {
        let description = format!("Changed the stock by {:+} for variant {variant_id} of", delta.0);
        self.edit_sale(operator, id, &description, SaleEdit::AdjustStock { variant_id, delta }).await
    }

    pub async fn delete_draft(&self, operator: &Operator, id: SaleId) -> Result<()> {
        operator.require_role(Role::Manager)?;
        self.inventory.delete_draft(id, operator.name.clone()).await
    }

    async fn edit_sale(&self, operator: &Operator, id: SaleId, description: &str, edit: SaleEdit) -> Result<Sale> {
        operator.require_role(Role::Manager)?;
        self.inventory.edit_sale(id, operator.name.clone(), description.to_owned(), edit).await
    }
}
