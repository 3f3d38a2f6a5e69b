//! The part of a sale that open pages follow.

use derive_more::{Add, Sum};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
    time::Timestamp,
};

/// Where a variant's units are. The three always add up to its stock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Add, Sum, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx::FromRow))]
pub struct Stock {
    pub available: Quantity,
    pub held: Quantity,
    pub sold: Quantity,
}

impl Stock {
    pub fn total(self) -> Quantity {
        self.available + self.held + self.sold
    }
}

/// Counters of a variant's waitlist. An open page derives from their changes whether its position may have moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx::FromRow))]
pub struct WaitlistCounts {
    pub waiting: i64,
    pub served: i64,
    /// Entries that left or could not be served.
    pub dropped: i64,
    /// No entry with this rank or a higher one has been served.
    #[serde(rename = "next_turn")]
    #[cfg_attr(feature = "server", sqlx(rename = "next_turn"))]
    pub next_rank: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// First come, first served.
    #[default]
    Rush,
    /// Those who enter before the start are shuffled.
    Draw,
}

/// When a sale sells: in `[start_time, end_time)`, unless it is paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx::FromRow))]
pub struct Window {
    pub start_time: Timestamp,
    pub end_time: Timestamp,
    pub paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SaleState {
    Draft,
    Upcoming,
    Open,
    Paused,
    AllHeld,
    SoldOut,
    Ended,
}

impl SaleState {
    /// The state of a published sale, or of one of its variants.
    pub fn new(window: Window, stock: Stock, now: Timestamp) -> Self {
        if now < window.start_time {
            Self::Upcoming
        } else if now >= window.end_time {
            Self::Ended
        } else if window.paused {
            Self::Paused
        } else if stock.available.is_positive() {
            Self::Open
        } else if stock.held.is_positive() {
            Self::AllHeld
        } else {
            Self::SoldOut
        }
    }

    pub fn code(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveSale {
    pub id: SaleId,
    pub window: Window,
    pub limit_per_shopper: Quantity,
    pub mode: Mode,
    pub awaits_draw: bool,
    /// From staff, for every open page.
    pub notice: String,
    pub variants: Vec<LiveVariant>,
}

/// Prices are preformatted, so that the browser needs no currency tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveVariant {
    pub id: VariantId,
    pub name: String,
    pub price: String,
    pub usual_price: Option<String>,
    pub stock: Stock,
    #[serde(rename = "queue")]
    pub waitlist: WaitlistCounts,
}

impl LiveSale {
    pub fn stock(&self) -> Stock {
        self.variants.iter().map(|variant| variant.stock).sum()
    }

    pub fn find_variant(&self, id: VariantId) -> Option<&LiveVariant> {
        self.variants.iter().find(|variant| variant.id == id)
    }
}
