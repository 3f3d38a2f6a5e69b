//! How domain values are displayed: labels, localized formats and page paths.
//!
//! The domain crate has no translations, so these are extension traits. Text is in [`crate::i18n`]'s current language.

#[cfg(feature = "ssr")]
mod address;
#[cfg(feature = "ssr")]
mod formats;
#[cfg(feature = "ssr")]
mod order;
#[cfg(feature = "ssr")]
mod sale;

use doorbuster_domain::{amounts::format_count_in, live::SaleState};

#[cfg(feature = "ssr")]
pub use self::{
    address::{AddressExt, get_country_name, list_country_options},
    formats::{CurrencyExt, TimeZoneExt, format_duration},
    order::OrderSummaryExt,
    sale::{ImageIdExt, SaleExt},
};
use crate::{i18n::find_translation, t};

/// A value's display name.
pub trait Label {
    fn label(self) -> String;
}

impl Label for SaleState {
    fn label(self) -> String {
        match self {
            Self::Draft => t!("Draft"),
            Self::Upcoming => t!("Coming up"),
            Self::Open => t!("On sale now"),
            Self::Paused => t!("Paused"),
            Self::AllHeld => t!("All held"),
            Self::SoldOut => t!("Sold out"),
            Self::Ended => t!("Ended"),
        }
    }
}

/// Formats `number` with the current language's thousands separator.
pub fn format_count(number: i64) -> String {
    format_count_in(find_translation, number)
}
