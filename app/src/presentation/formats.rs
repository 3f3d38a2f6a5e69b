//! Localized amounts, timestamps and durations.

use doorbuster_domain::{
    amounts::Money,
    currency::Currency,
    time::{DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, Timestamp},
    time_zone::TimeZone,
};

use crate::{i18n::find_translation, t};

pub trait CurrencyExt {
    fn format_localized(self, amount: Money) -> String;
}

impl CurrencyExt for Currency {
    fn format_localized(self, amount: Money) -> String {
        self.format_in(find_translation, amount)
    }
}

pub trait TimeZoneExt {
    /// In English: `Mon 1 Mar 2027, 10:00 CET`.
    fn format_localized(&self, time: Timestamp) -> String;
}

impl TimeZoneExt for TimeZone {
    fn format_localized(&self, time: Timestamp) -> String {
        self.format(time, &t!("%a %-d %b %Y, %H:%M %Z"))
    }
}

/// Formats `seconds` in the largest unit that divides it: `10 minutes`, `1 day`.
pub fn format_duration(seconds: i64) -> String {
    match seconds {
        DAY_SECONDS => t!("1 day"),
        HOUR_SECONDS => t!("1 hour"),
        MINUTE_SECONDS => t!("1 minute"),
        _ if seconds % DAY_SECONDS == 0 => t!("{count} days", count = seconds / DAY_SECONDS),
        _ if seconds % HOUR_SECONDS == 0 => t!("{count} hours", count = seconds / HOUR_SECONDS),
        _ if seconds % MINUTE_SECONDS == 0 => t!("{count} minutes", count = seconds / MINUTE_SECONDS),
        _ => t!("{count} seconds", count = seconds),
    }
}
