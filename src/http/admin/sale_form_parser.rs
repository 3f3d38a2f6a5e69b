//! Parses the sale form's text into a `SaleInput`.

use doorbuster_app::{
    admin::sale_form::{count_variant_rows, list_stored_images},
    form::{FormState, format_choice_name},
};
use doorbuster_domain::{
    amounts::{Money, Quantity},
    currency::Currency,
    error::FieldError,
    live::Window,
    sale::{Checkout, Listing, PayLater, Sale, Terms},
    sale_input::{SaleInput, VariantInput, format_variant_field},
    time::Timestamp,
    time_zone::{LocalTimeResolution, TimeZone},
};
use jiff::civil::DateTime;

use crate::infra::{
    error::{Error, Result},
    input_parsing::{
        parse_countries, parse_currency, parse_duration_seconds, parse_integer, parse_tax_rate, parse_time_zone,
    },
};

/// Reports all errors at once: syntax errors, and the validation errors of the fields that have none.
pub fn parse_sale_form(
    form: &FormState,
    current: Option<&Sale>,
    is_publishing: bool,
    now: Timestamp,
) -> Result<SaleInput> {
    let mut parser = FormParser { form, errors: form.errors.clone() };
    let currency = parser.parse_required("currency", parse_currency).unwrap_or(Currency::USD);
    let time_zone = parser.parse_required("time_zone", parse_time_zone).unwrap_or_default();
    let start_time = parser.parse_time("start_time", &time_zone).unwrap_or_default();
    let end_time = parser.parse_time("end_time", &time_zone);
    if is_publishing && end_time.is_some_and(|end_time| end_time <= now) {
        let message = "This end has passed already. Check the date and the time zone.";
        parser.errors.push(FieldError::new("end_time", message));
    }
    let input = SaleInput {
        terms: Terms {
            published: is_publishing || current.is_some_and(|sale| sale.terms.published),
            window: Window { start_time, end_time: end_time.unwrap_or(start_time), paused: false },
            currency,
            limit_per_shopper: Quantity(parser.parse_required("limit_per_shopper", parse_integer).unwrap_or_default()),
            hold_seconds: parser.parse_required("hold_seconds", parse_duration_seconds).unwrap_or_default(),
            mode: form.get("mode").parse().unwrap_or_default(),
            claim_seconds: parser.parse_optional("claim_seconds", parse_duration_seconds),
            invite_only: form.contains("invite_only"),
            delivery: form.get("delivery").parse().unwrap_or_default(),
            shipping: parser.parse_optional("shipping", |text| currency.parse(text)).unwrap_or(Money::ZERO),
            tax_rate: parser.parse_optional("tax_rate", parse_tax_rate).unwrap_or_default(),
            test_mode: form.contains("test_mode"),
            rehearsal: false,
        },
        import_key: None,
        variants: (0..count_variant_rows(form)).map(|index| parser.parse_variant(index, currency)).collect(),
        listing: Listing {
            name: form.get("name").to_owned(),
            description: form.get_untrimmed("description").to_owned(),
            images: list_stored_images(form),
            time_zone,
            checkout: parser.parse_checkout(),
        },
    };
    let mut errors = parser.errors;
    let mut validation_errors = input.validate(current);
    validation_errors.retain(|validation_error| errors.iter().all(|error| error.field != validation_error.field));
    errors.extend(validation_errors);
    Error::check_fields(errors).map(|()| input)
}

/// Collects an error for each field that does not parse.
struct FormParser<'form> {
    form: &'form FormState,
    errors: Vec<FieldError>,
}

impl FormParser<'_> {
    fn parse_required<Value>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<Value, String>,
    ) -> Option<Value> {
        parse(self.form.get(name)).map_err(|message| self.errors.push(FieldError::new(name, message))).ok()
    }

    fn parse_optional<Value>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<Value, String>,
    ) -> Option<Value> {
        if self.form.get(name).is_empty() { None } else { self.parse_required(name, parse) }
    }

    fn parse_checkout(&mut self) -> Checkout {
        let pay_later = self.form.contains("pay_later").then(|| PayLater {
            instructions: self.form.get("pay_later.instructions").to_owned(),
            seconds: self.parse_required("pay_later.seconds", parse_duration_seconds).unwrap_or_default(),
        });
        Checkout {
            countries: self.parse_optional("countries", parse_countries).unwrap_or_default(),
            pickup_note: self.form.get("pickup_note").to_owned(),
            pay_later,
        }
    }

    fn parse_variant(&mut self, index: usize, currency: Currency) -> VariantInput {
        let format_name = |field| format_variant_field(index, field);
        VariantInput {
            id: self.form.get(&format_name("id")).parse().ok(),
            name: self.form.get(&format_name("name")).to_owned(),
            price: self.parse_required(&format_name("price"), |text| currency.parse(text)).unwrap_or_default(),
            usual_price: self.parse_optional(&format_name("usual_price"), |text| currency.parse(text)),
            stock: self.parse_optional(&format_name("stock"), parse_integer).map(Quantity),
        }
    }

    /// A local time that a clock change repeats or skips is an error, until the form selects one of its two instants.
    fn parse_time(&mut self, name: &str, time_zone: &TimeZone) -> Option<Timestamp> {
        let resolution = self.parse_required(name, |text| {
            let local_time = text.parse::<DateTime>().ok();
            local_time.and_then(|time| time_zone.resolve(time)).ok_or_else(|| "Enter a date and a time.".to_owned())
        })?;
        let zone_name = time_zone.name();
        let (candidates, message) = match resolution {
            LocalTimeResolution::Unique(time) => return Some(time),
            LocalTimeResolution::Repeated(candidates) => (
                candidates,
                format!("The clocks go back in {zone_name} that night, so this time happens twice. Which do you mean?"),
            ),
            LocalTimeResolution::Skipped(candidates) => (
                candidates,
                format!("The clocks go forward in {zone_name} that night and skip this time. Which do you mean?"),
            ),
        };
        let selected = candidates.into_iter().find(|time| time.to_string() == self.form.get(&format_choice_name(name)));
        if selected.is_none() {
            let choices = candidates.map(|time| (time.to_string(), time_zone.format(time, "%H:%M %Z (UTC%:z)"))).into();
            self.errors.push(FieldError { field: name.to_owned(), message, choices });
        }
        selected
    }
}
