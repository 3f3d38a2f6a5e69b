//! A sale as the server knows it.

use serde::{Deserialize, Serialize};

use crate::{
    amounts::{Money, Quantity},
    currency::Currency,
    delivery::Delivery,
    ids::{ImageId, SaleId, VariantId},
    live::{Mode, SaleState, Stock, WaitlistCounts, Window},
    payment::TaxRate,
    time::Timestamp,
    time_zone::TimeZone,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Sale {
    pub id: SaleId,
    pub listing: Listing,
    pub terms: Terms,
    /// Never empty.
    pub variants: Vec<Variant>,
    /// Counts edits, so that a form opened before one of them is noticed.
    pub revision: i64,
    pub order_count: i64,
    pub entry_count: i64,
    pub draw_stage: DrawStage,
    /// The hash of the draw's secret.
    pub commitment: String,
    pub notice: String,
}

/// The progress of a draw. A sale in rush mode stays at `Entering`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DrawStage {
    Entering,
    /// The entries up to this number are in the draw, and are being ranked.
    Frozen(i64),
    Drawn(i64),
}

/// How a sale is presented, and what its checkout asks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub name: String,
    /// Markdown.
    pub description: String,
    pub images: Vec<ImageId>,
    pub time_zone: TimeZone,
    pub checkout: Checkout,
}

/// Stored as JSON, so new fields need defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    /// ISO 3166 codes of the countries that are shipped to. Empty means all.
    pub countries: Vec<String>,
    pub pickup_note: String,
    pub pay_later: Option<PayLater>,
}

/// Bank transfer or payment at pickup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PayLater {
    pub instructions: String,
    /// The deadline, counted from the reservation.
    pub seconds: i64,
}

/// The rules by which a sale sells.
#[derive(Clone, Copy, Debug, PartialEq, sqlx::FromRow)]
pub struct Terms {
    pub published: bool,
    #[sqlx(flatten)]
    pub window: Window,
    pub mode: Mode,
    pub currency: Currency,
    pub limit_per_shopper: Quantity,
    pub hold_seconds: i64,
    /// How long a hold offered by the waitlist waits to be claimed. `None` means the hold time.
    pub claim_seconds: Option<i64>,
    pub invite_only: bool,
    pub delivery: Delivery,
    /// For each order, if it is shipped.
    pub shipping: Money,
    pub tax_rate: TaxRate,
    /// Orders are paid with a test button, and never with money.
    pub test_mode: bool,
    /// A temporary copy for a load test.
    pub rehearsal: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            published: false,
            window: Window { start_time: Timestamp(0), end_time: Timestamp(0), paused: false },
            mode: Mode::Rush,
            currency: Currency::USD,
            limit_per_shopper: Quantity::ONE,
            hold_seconds: 600,
            claim_seconds: None,
            invite_only: false,
            delivery: Delivery::None,
            shipping: Money::ZERO,
            tax_rate: TaxRate::default(),
            test_mode: false,
            rehearsal: false,
        }
    }
}

impl Terms {
    pub fn shipping_charge(&self) -> Money {
        if self.delivery == Delivery::Ship { self.shipping } else { Money::ZERO }
    }

    pub fn awaits_draw(&self, stage: DrawStage) -> bool {
        self.mode == Mode::Draw && !matches!(stage, DrawStage::Drawn(_))
    }
}

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Variant {
    pub id: VariantId,
    pub name: String,
    pub price: Money,
    pub usual_price: Option<Money>,
    #[sqlx(flatten)]
    pub stock: Stock,
    #[sqlx(flatten)]
    pub waitlist: WaitlistCounts,
}

impl Sale {
    pub fn stock(&self) -> Stock {
        self.variants.iter().map(|variant| variant.stock).sum()
    }

    pub fn count_waiting(&self) -> i64 {
        self.variants.iter().map(|variant| variant.waitlist.waiting).sum()
    }

    /// People have acted on its terms, so some of them can no longer change.
    pub fn is_in_use(&self) -> bool {
        self.order_count + self.entry_count > 0
    }

    pub fn variant_label(&self, variant: &Variant) -> String {
        if variant.name.is_empty() { self.listing.name.clone() } else { variant.name.clone() }
    }

    pub fn state(&self, now: Timestamp) -> SaleState {
        if self.terms.published { SaleState::new(self.terms.window, self.stock(), now) } else { SaleState::Draft }
    }
}

/// A change to a sale that causes a webhook. Stored in queued jobs; its string form is the webhook's event name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", prefix = "sale.")]
pub enum SaleEvent {
    Published,
    Updated,
    Opened,
    SoldOut,
    Ended,
}
