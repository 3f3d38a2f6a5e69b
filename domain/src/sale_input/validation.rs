//! Validation of a `SaleInput`.

use std::collections::HashSet;

use super::SaleInput;
use crate::{
    amounts::{Money, Quantity, format_count},
    error::FieldError,
    ids::VariantId,
    live::Mode,
    payment::TaxRate,
    sale::{DrawStage, Sale},
    time::{DAY_SECONDS, Timestamp},
};

pub const MAX_STOCK: Quantity = Quantity(10_000_000);
pub const MAX_VARIANTS: usize = 500;
pub const MAX_IMAGES: usize = 12;
const MAX_NAME_CHARS: usize = 200;
const MAX_VARIANT_NAME_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 20_000;
const MAX_NOTE_CHARS: usize = 2000;
/// Together, these two keep every total within 64 bits.
const MAX_PRICE: Money = Money(1_000_000_000_000);
const MAX_LIMIT: Quantity = Quantity(1_000_000);
const HOLD_SECONDS: std::ops::RangeInclusive<i64> = 2..=30 * DAY_SECONDS;
/// 1970 to the year 3000.
const TIME_RANGE: std::ops::Range<Timestamp> = Timestamp(0)..Timestamp(32_503_680_000_000);

impl SaleInput {
    /// `current` is the sale that this input would replace.
    pub fn validate(&self, current: Option<&Sale>) -> Vec<FieldError> {
        let Self { listing, terms, variants, .. } = self;
        let window = terms.window;
        let mut validator = Validator(Vec::new());
        validator.check(has_visible_text(&listing.name), "name", "Give the sale a name.");
        validator.check(!listing.name.trim().contains(char::is_control), "name", "A name is one line of text.");
        validator.check_length(&listing.name, MAX_NAME_CHARS, "name");
        validator.check_length(&listing.description, MAX_DESCRIPTION_CHARS, "description");
        validator.check(
            listing.images.len() <= MAX_IMAGES,
            "upload",
            format!("A sale can have {MAX_IMAGES} pictures."),
        );
        validator.check(
            TIME_RANGE.contains(&window.start_time),
            "start_time",
            "Enter a start between the years 1970 and 3000.",
        );
        validator.check(
            TIME_RANGE.contains(&window.end_time),
            "end_time",
            "Enter an end between the years 1970 and 3000.",
        );
        validator.check(window.start_time < window.end_time, "end_time", "The end must come after the start.");
        let is_limit_valid = (Quantity::ONE..=MAX_LIMIT).contains(&terms.limit_per_shopper);
        validator.check(
            is_limit_valid,
            "limit_per_shopper",
            format!("Enter a limit from 1 to {}.", format_count(MAX_LIMIT.0)),
        );
        validator.check(
            HOLD_SECONDS.contains(&terms.hold_seconds),
            "hold_seconds",
            "A hold lasts from 2 seconds to 30 days.",
        );
        validator.check(!variants.is_empty(), "variants", "Give at least one variant a price and stock.");
        validator.check(
            variants.len() <= MAX_VARIANTS,
            "variants",
            format!("A sale can have {MAX_VARIANTS} variants."),
        );
        self.check_variants(current, &mut validator);
        self.check_checkout(&mut validator);
        if let Some(sale) = current.filter(|sale| sale.is_in_use()) {
            self.check_immutable_terms(sale, &mut validator);
        }
        validator.0
    }

    fn check_checkout(&self, validator: &mut Validator) {
        let (terms, checkout) = (self.terms, &self.listing.checkout);
        validator.check(
            terms.claim_seconds.is_none_or(|seconds| HOLD_SECONDS.contains(&seconds)),
            "claim_seconds",
            "Allow from 2 seconds to 30 days.",
        );
        let shipping_message = format!("Enter a charge from 0 to {}.", terms.currency.format(MAX_PRICE));
        validator.check((Money::ZERO..=MAX_PRICE).contains(&terms.shipping), "shipping", shipping_message);
        validator.check(
            (TaxRate(0)..=TaxRate::HUNDRED_PERCENT).contains(&terms.tax_rate),
            "tax_rate",
            "Enter a rate from 0 to 100 percent.",
        );
        validator.check_length(&checkout.pickup_note, MAX_NOTE_CHARS, "pickup_note");
        if let Some(later) = &checkout.pay_later {
            validator.check(
                has_visible_text(&later.instructions),
                "pay_later.instructions",
                "Tell shoppers how to pay.",
            );
            validator.check_length(&later.instructions, MAX_NOTE_CHARS, "pay_later.instructions");
            validator.check(
                HOLD_SECONDS.contains(&later.seconds),
                "pay_later.seconds",
                "Allow from 2 seconds to 30 days.",
            );
        }
    }

    fn check_immutable_terms(&self, sale: &Sale, validator: &mut Validator) {
        let (new, old) = (self.terms, sale.terms);
        validator.check(
            new.published,
            "published",
            "A sale with orders or entries cannot go back to a draft. Pause or end it.",
        );
        let comparisons = [
            ("currency", "The currency", new.currency == old.currency),
            ("mode", "The kind of opening", new.mode == old.mode),
            ("delivery", "The way of delivery", new.delivery == old.delivery),
            ("test_mode", "Test mode", new.test_mode == old.test_mode),
        ];
        for (field, label, is_unchanged) in comparisons {
            validator.check(is_unchanged, field, format!("{label} cannot change once there are orders or entries."));
        }
        let is_drawn = old.mode == Mode::Draw && sale.draw_stage != DrawStage::Entering;
        validator.check(
            !is_drawn || new.window.start_time == old.window.start_time,
            "start_time",
            "The draw has been made, so its start cannot move.",
        );
        let keeps_all =
            sale.variants.iter().all(|variant| self.variants.iter().any(|input| input.id == Some(variant.id)));
        validator.check(
            keeps_all,
            "variants",
            "Variants cannot be removed once there are orders or entries. Withdraw their stock.",
        );
    }

    fn check_variants(&self, current: Option<&Sale>, validator: &mut Validator) {
        let mut unmatched_ids: HashSet<VariantId> =
            current.iter().flat_map(|sale| &sale.variants).map(|variant| variant.id).collect();
        let mut names = HashSet::new();
        let is_live = current.is_some_and(|sale| sale.terms.published);
        for (row, variant) in self.variants.iter().enumerate().take(MAX_VARIANTS) {
            let field = |part| format_variant_field(row, part);
            validator.check(
                variant.id.is_none_or(|id| unmatched_ids.remove(&id)),
                &field("id"),
                "This sale has no such variant.",
            );
            validator.check_length(&variant.name, MAX_VARIANT_NAME_CHARS, &field("name"));
            validator.check(
                !variant.name.trim().contains(char::is_control),
                &field("name"),
                "A name is one line of text.",
            );
            if !has_visible_text(&variant.name) {
                validator.check(self.variants.len() == 1, &field("name"), "With several variants, each needs a name.");
            } else {
                validator.check(names.insert(variant.name.trim()), &field("name"), "Another variant has this name.");
            }
            for (part, price) in [("price", Some(variant.price)), ("usual_price", variant.usual_price)] {
                if price.is_some_and(|price| !(Money::ZERO..=MAX_PRICE).contains(&price)) {
                    validator.add(
                        &field(part),
                        format!("Enter a price from 0 to {}.", self.terms.currency.format(MAX_PRICE)),
                    );
                }
            }
            match (variant.id, variant.stock) {
                (None, None) => validator.add(&field("stock"), "Enter how many there are."),
                (Some(_), Some(_)) if is_live => {
                    validator.add(&field("stock"), "A published sale's stock changes by adding or withdrawing.")
                }
                (_, Some(stock)) if !(Quantity::ZERO..=MAX_STOCK).contains(&stock) => {
                    validator.add(&field("stock"), format!("Enter a stock from 0 to {}.", format_count(MAX_STOCK.0)));
                }
                _ => {}
            }
        }
    }
}

/// Returns the form field name of `part` of the variant at `index`.
pub fn format_variant_field(index: usize, part: &str) -> String {
    format!("variants[{index}].{part}")
}

fn has_visible_text(text: &str) -> bool {
    text.contains(|c: char| !c.is_whitespace() && !matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'))
}

struct Validator(Vec<FieldError>);

impl Validator {
    fn add(&mut self, field: &str, message: impl Into<String>) {
        self.0.push(FieldError::new(field, message));
    }

    fn check(&mut self, is_valid: bool, field: &str, message: impl Into<String>) {
        if !is_valid {
            self.add(field, message);
        }
    }

    fn check_length(&mut self, text: &str, max_chars: usize, field: &str) {
        if text.chars().count() > max_chars {
            self.add(field, format!("Keep this to {} characters.", format_count(max_chars as i64)));
        }
    }
}
