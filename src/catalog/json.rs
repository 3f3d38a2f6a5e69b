//! A sale in JSON, for the API, for webhooks and for `doorbuster import`.

use doorbuster_domain::{
    ids::{SaleId, VariantId},
    sale::{PayLater, Sale},
    time::Timestamp,
};
use jiff::Timestamp as JiffTimestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Bank transfer or payment at pickup.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PayLater)]
pub struct PayLaterJson {
    pub instructions: String,
    /// The deadline, counted from the reservation.
    #[schema(minimum = 2, maximum = 2592000)]
    pub seconds: i64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Sale)]
pub struct SaleJson {
    #[schema(value_type = String)]
    id: SaleId,
    /// `draft`, `upcoming`, `open`, `paused`, `all_held`, `sold_out` or `ended`.
    state: &'static str,
    name: String,
    description: String,
    currency: &'static str,
    /// `rush` or `draw`.
    mode: &'static str,
    published: bool,
    paused: bool,
    #[schema(value_type = String, format = DateTime)]
    start_time: JiffTimestamp,
    #[schema(value_type = String, format = DateTime)]
    end_time: JiffTimestamp,
    time_zone: String,
    limit_per_shopper: i64,
    hold_seconds: i64,
    claim_seconds: Option<i64>,
    invite_only: bool,
    /// `none`, `pickup` or `ship`.
    delivery: &'static str,
    countries: Vec<String>,
    shipping: i64,
    pickup_note: String,
    /// In percent, as a decimal number.
    tax_rate: String,
    pay_later: Option<PayLaterJson>,
    test_mode: bool,
    notice: String,
    variants: Vec<VariantJson>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Variant)]
struct VariantJson {
    #[schema(value_type = String)]
    id: VariantId,
    name: String,
    price: i64,
    usual_price: Option<i64>,
    /// Always `available + held + sold`.
    stock: i64,
    available: i64,
    held: i64,
    sold: i64,
    /// People in line.
    waiting: i64,
}

impl SaleJson {
    pub fn new(sale: &Sale, now: Timestamp) -> Self {
        let Sale { listing, terms, .. } = sale;
        let variants = sale.variants.iter().map(|variant| VariantJson {
            id: variant.id,
            name: variant.name.clone(),
            price: variant.price.0,
            usual_price: variant.usual_price.map(|price| price.0),
            stock: variant.stock.total().0,
            available: variant.stock.available.0,
            held: variant.stock.held.0,
            sold: variant.stock.sold.0,
            waiting: variant.waitlist.waiting,
        });
        Self {
            id: sale.id,
            state: sale.state(now).code(),
            name: listing.name.clone(),
            description: listing.description.clone(),
            currency: terms.currency.code(),
            mode: terms.mode.into(),
            published: terms.published,
            paused: terms.window.paused,
            start_time: terms.window.start_time.into(),
            end_time: terms.window.end_time.into(),
            time_zone: listing.time_zone.name().to_owned(),
            limit_per_shopper: terms.limit_per_shopper.0,
            hold_seconds: terms.hold_seconds,
            claim_seconds: terms.claim_seconds,
            invite_only: terms.invite_only,
            delivery: terms.delivery.into(),
            countries: listing.checkout.countries.clone(),
            shipping: terms.shipping.0,
            pickup_note: listing.checkout.pickup_note.clone(),
            tax_rate: terms.tax_rate.to_string(),
            pay_later: listing
                .checkout
                .pay_later
                .clone()
                .map(|PayLater { instructions, seconds }| PayLaterJson { instructions, seconds }),
            test_mode: terms.test_mode,
            notice: sale.notice.clone(),
            variants: variants.collect(),
        }
    }
}
