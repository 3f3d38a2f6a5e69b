//! The request bodies that create or update a sale.

use doorbuster_domain::{
    amounts::{Money, Quantity},
    delivery::Delivery,
    ids::VariantId,
    live::Mode,
    sale::{PayLater, Sale},
    sale_input::{MAX_VARIANTS, SaleInput, VariantInput, format_variant_field},
};
use jiff::Timestamp as JiffTimestamp;
use serde::{Deserialize, Deserializer};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

use crate::{
    catalog::json::PayLaterJson,
    infra::{
        error::{Error, Result},
        input_parsing::{parse_countries, parse_currency, parse_tax_rate, parse_time_zone},
    },
};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct NewSale(SaleChanges);

const REQUIRED_FIELDS: [&str; 5] = ["name", "currency", "start_time", "end_time", "variants"];

impl PartialSchema for NewSale {
    fn schema() -> RefOr<Schema> {
        let mut schema = SaleChanges::schema();
        if let RefOr::T(Schema::Object(object)) = &mut schema {
            (object.required, object.description) = (REQUIRED_FIELDS.map(str::to_owned).into(), None);
        }
        schema
    }
}

impl ToSchema for NewSale {}

impl NewSale {
    pub fn into_input(self) -> Result<SaleInput> {
        let Self(changes) = self;
        let presence = [
            changes.name.is_some(),
            changes.currency.is_some(),
            changes.start_time.is_some(),
            changes.end_time.is_some(),
            changes.variants.is_some(),
        ];
        if let Some((field, _)) = REQUIRED_FIELDS.into_iter().zip(presence).find(|(_, is_present)| !is_present) {
            return Err(Error::invalid(field, "A new sale needs this."));
        }
        let mut input = SaleInput::default();
        changes.apply_to(&mut input, None).map(|()| input)
    }
}

/// What is left out stays as it is.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaleChanges {
    #[schema(min_length = 1, max_length = 200)]
    name: Option<String>,
    /// Markdown.
    #[schema(max_length = 20000)]
    description: Option<String>,
    /// An ISO 4217 code.
    #[schema(pattern = "^[A-Za-z]{3}$")]
    currency: Option<String>,
    /// `rush` at first, or `draw`.
    #[schema(value_type = Option<String>, pattern = "^(rush|draw)$")]
    mode: Option<Mode>,
    /// A new sale is a draft unless this is true.
    published: Option<bool>,
    #[schema(value_type = Option<String>, format = DateTime)]
    start_time: Option<JiffTimestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    end_time: Option<JiffTimestamp>,
    /// The IANA zone in which the sale's times are shown. UTC at first.
    time_zone: Option<String>,
    /// 1 at first.
    #[schema(minimum = 1, maximum = 1000000)]
    limit_per_shopper: Option<i64>,
    /// 2 or more; 600 at first.
    #[schema(minimum = 2, maximum = 2592000)]
    hold_seconds: Option<i64>,
    /// How long a hold offered by the line waits to be claimed. Null means the hold time.
    #[serde(default, deserialize_with = "deserialize_present")]
    #[schema(value_type = Option<i64>)]
    claim_seconds: Option<Option<i64>>,
    invite_only: Option<bool>,
    /// `none` at first, `pickup` or `ship`.
    #[schema(value_type = Option<String>, pattern = "^(none|pickup|ship)$")]
    delivery: Option<Delivery>,
    /// ISO 3166 codes of the countries that are shipped to. Empty means all.
    countries: Option<Vec<String>>,
    /// For each order that is shipped.
    #[schema(minimum = 0)]
    shipping: Option<i64>,
    pickup_note: Option<String>,
    /// The tax that is included in the price, in percent, such as `"8.875"`.
    tax_rate: Option<String>,
    /// Null turns it off.
    #[serde(default, deserialize_with = "deserialize_present")]
    #[schema(value_type = Option<PayLaterJson>)]
    pay_later: Option<Option<PayLaterJson>>,
    /// Orders are paid with a test button, and never with money.
    test_mode: Option<bool>,
    /// One with an `id` changes that variant, and one without is added. None is removed.
    #[schema(max_items = 500)]
    variants: Option<Vec<VariantChanges>>,
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct VariantChanges {
    #[schema(value_type = Option<String>)]
    id: Option<VariantId>,
    name: Option<String>,
    #[schema(minimum = 0)]
    price: Option<i64>,
    /// Null removes it.
    #[serde(default, deserialize_with = "deserialize_present")]
    #[schema(value_type = Option<i64>)]
    usual_price: Option<Option<i64>>,
    /// Only for a new variant.
    #[schema(minimum = 0, maximum = 10000000)]
    stock: Option<i64>,
}

/// Deserializes a null as `Some(None)`, so that it differs from an absent field.
fn deserialize_present<'de, D: Deserializer<'de>, Value: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn set_if_present<Value>(target: &mut Value, new_value: Option<impl Into<Value>>) {
    if let Some(value) = new_value {
        *target = value.into();
    }
}

fn parse_if_present<Value>(
    field: &str,
    text: Option<String>,
    parse: fn(&str) -> Result<Value, String>,
) -> Result<Option<Value>> {
    text.map(|text| parse(&text).map_err(|message| Error::invalid(field, message))).transpose()
}

impl SaleChanges {
    pub fn apply_to(self, input: &mut SaleInput, current: Option<&Sale>) -> Result<()> {
        // Entries may repeat an id, so `SaleInput`'s own limit does not bound this work, which holds the sale's lock.
        if self.variants.as_ref().is_some_and(|entries| entries.len() > MAX_VARIANTS) {
            return Err(Error::invalid("variants", format!("A sale can have {MAX_VARIANTS} variants.")));
        }
        let SaleInput { listing, terms, variants, .. } = input;
        set_if_present(&mut listing.name, self.name);
        set_if_present(&mut listing.description, self.description);
        set_if_present(&mut listing.time_zone, parse_if_present("time_zone", self.time_zone, parse_time_zone)?);
        set_if_present(&mut terms.currency, parse_if_present("currency", self.currency, parse_currency)?);
        set_if_present(&mut terms.published, self.published);
        set_if_present(&mut terms.window.start_time, self.start_time);
        set_if_present(&mut terms.window.end_time, self.end_time);
        set_if_present(&mut terms.limit_per_shopper, self.limit_per_shopper.map(Quantity));
        set_if_present(&mut terms.hold_seconds, self.hold_seconds);
        set_if_present(&mut terms.mode, self.mode);
        set_if_present(&mut terms.claim_seconds, self.claim_seconds);
        set_if_present(&mut terms.invite_only, self.invite_only);
        set_if_present(&mut terms.delivery, self.delivery);
        set_if_present(&mut terms.shipping, self.shipping.map(Money));
        set_if_present(&mut terms.tax_rate, parse_if_present("tax_rate", self.tax_rate, parse_tax_rate)?);
        set_if_present(&mut terms.test_mode, self.test_mode);
        let checkout = &mut listing.checkout;
        set_if_present(
            &mut checkout.countries,
            parse_if_present("countries", self.countries.map(|codes| codes.join(",")), parse_countries)?,
        );
        set_if_present(&mut checkout.pickup_note, self.pickup_note);
        let pay_later = |PayLaterJson { instructions, seconds }| PayLater { instructions, seconds };
        set_if_present(&mut checkout.pay_later, self.pay_later.map(|pay_later_json| pay_later_json.map(pay_later)));
        let changes = self.variants.into_iter().flatten().enumerate();
        let sale_indices = changes
            .map(|(request_index, changes)| changes.apply_to(request_index, variants))
            .collect::<Result<Vec<usize>>>()?;
        // An error names the variant by its index in the request, not by its index in the sale.
        let mut errors = input.validate(current);
        for error in &mut errors {
            let request_field = sale_indices.iter().enumerate().find_map(|(request_index, sale_index)| {
                Some(format_variant_field(
                    request_index,
                    error.field.strip_prefix(&format_variant_field(*sale_index, ""))?,
                ))
            });
            set_if_present(&mut error.field, request_field);
        }
        Error::check_fields(errors)
    }
}

impl VariantChanges {
    /// Returns the variant's index in `variants`.
    fn apply_to(self, request_index: usize, variants: &mut Vec<VariantInput>) -> Result<usize> {
        let invalid = |part, message| Error::invalid(format_variant_field(request_index, part), message);
        let usual_price = self.usual_price.map(|price| price.map(Money));
        if self.id.is_none() {
            let price = Money(self.price.ok_or_else(|| invalid("price", "A new variant needs this."))?);
            let (name, stock) = (self.name.unwrap_or_default(), self.stock.map(Quantity));
            variants.push(VariantInput { id: None, name, price, usual_price: usual_price.flatten(), stock });
            return Ok(variants.len() - 1);
        }
        if self.stock.is_some() {
            return Err(invalid("stock", "Stock changes by a delta, at /sales/{id}/variants/{variant_id}/stock."));
        }
        let sale_index = variants.iter().position(|variant| variant.id == self.id);
        let sale_index = sale_index.ok_or_else(|| invalid("id", "This sale has no such variant."))?;
        let variant = &mut variants[sale_index];
        set_if_present(&mut variant.name, self.name);
        set_if_present(&mut variant.price, self.price.map(Money));
        set_if_present(&mut variant.usual_price, usual_price);
        Ok(sale_index)
    }
}
