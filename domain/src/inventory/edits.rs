//! The rules of staff's changes to a sale.

use super::aggregate::SaleAggregate;
use crate::{
    amounts::{Quantity, format_count},
    command::SaleAdjustment,
    error::{Result, RuleError},
    ids::VariantId,
    sale::{DrawStage, Sale, Terms},
    sale_input::{MAX_STOCK, SaleInput},
};

const MAX_NOTICE_CHARS: usize = 500;

impl SaleAggregate {
    pub(super) fn adjust_sale(&mut self, staff: &str, description: &str, adjustment: &SaleAdjustment) -> Result<()> {
        self.check_editable()?;
        match adjustment {
            SaleAdjustment::SetPaused(paused) => self.sale.terms.window.paused = *paused,
            SaleAdjustment::SetNotice(notice) if notice.chars().count() > MAX_NOTICE_CHARS => {
                return Err(RuleError::invalid("notice", format!("Keep this to {MAX_NOTICE_CHARS} characters.")));
            }
            SaleAdjustment::SetNotice(notice) => self.changes.notice = Some(notice.clone()),
            SaleAdjustment::AdjustStock { variant_id, delta } => self.adjust_stock(*variant_id, *delta)?,
        }
        self.log_edit(staff, description);
        Ok(())
    }

    fn adjust_stock(&mut self, variant_id: VariantId, delta: Quantity) -> Result<()> {
        let stock = &mut self.sale.find_variant_mut(variant_id).ok_or(RuleError::NotFound)?.stock;
        if delta > MAX_STOCK - stock.total() {
            let message = format!("A variant's stock can reach {}.", format_count(MAX_STOCK.0));
            return Err(RuleError::invalid("delta", message));
        }
        if stock.available + delta < Quantity::ZERO {
            let available = format_count(stock.available.0);
            let message = format!("Only {available} can be withdrawn: the rest are held or sold.");
            return Err(RuleError::conflict("not_enough", message));
        }
        stock.available += delta;
        // A draft's form holds its stock, so saving a form that was opened earlier would undo this.
        self.changes.increments_revision |= !self.sale.terms.published;
        Ok(())
    }

    /// Replaces the sale's terms, listing and variants with what `edit` makes of them. `stored` is the sale under its lock.
    ///
    /// New variants get their ids when they are stored, so the result's snapshot lacks them and must not be reused.
    pub fn revise_sale<Error: From<RuleError>>(
        &mut self,
        staff: &str,
        description: &str,
        stored: Sale,
        edit: impl FnOnce(&Sale, &mut SaleInput) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_editable()?;
        let current = Sale { draw_stage: self.sale.draw_stage, ..stored };
        let mut input = SaleInput::from_sale(&current);
        edit(&current, &mut input)?;
        RuleError::check_fields(input.validate(Some(&current)))?;

        self.sale.terms = input.terms;
        self.sale.variants.retain_mut(|variant| {
            let Some(revised) = input.variants.iter().find(|revised| revised.id == Some(variant.variant_id)) else {
                return false;
            };
            variant.price = revised.price;
            // Only a draft's stock can be set, and a draft has no held or sold units.
            variant.stock.available = revised.stock.unwrap_or(variant.stock.available);
            true
        });
        // A draw that nobody entered starts again with a new secret, since the old one has been published.
        let get_opening = |terms: Terms| (terms.mode, terms.published, terms.window.start_time);
        if current.draw_stage != DrawStage::Entering && get_opening(input.terms) != get_opening(current.terms) {
            self.sale.draw_stage = DrawStage::Entering;
            self.changes.renews_draw_secret = true;
        }
        self.changes.increments_revision = true;
        self.changes.revised_input = Some(input);
        self.log_edit(staff, description);
        Ok(())
    }

    pub fn delete_draft(&mut self, staff: &str) -> Result<()> {
        self.check_editable()?;
        if self.sale.terms.published {
            return Err(RuleError::conflict("published", "Only a draft can be deleted."));
        }
        self.log_activity(staff, format!("Deleted draft {}", self.sale.sale_id));
        self.changes.deletes_sale = true;
        Ok(())
    }

    pub fn delete_rehearsal(&mut self) -> Result<()> {
        self.changes.deletes_sale = self.sale.terms.rehearsal;
        if self.changes.deletes_sale { Ok(()) } else { Err(RuleError::NotFound) }
    }

    fn check_editable(&self) -> Result<()> {
        if self.sale.terms.rehearsal { Err(RuleError::NotFound) } else { Ok(()) }
    }

    fn log_edit(&mut self, staff: &str, description: &str) {
        self.changes.is_edited = true;
        self.log_activity(staff, format!("{description} sale {}", self.sale.sale_id));
    }
}
