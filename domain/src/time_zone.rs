//! Conversion between timestamps and local time in an IANA time zone.

use jiff::{Timestamp as JiffTimestamp, civil::DateTime, tz::TimeZone as JiffTimeZone};

use crate::time::Timestamp;

impl From<JiffTimestamp> for Timestamp {
    fn from(timestamp: JiffTimestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl From<Timestamp> for JiffTimestamp {
    fn from(time: Timestamp) -> Self {
        Self::from_millisecond(time.0).unwrap_or(Self::MAX)
    }
}

/// An IANA time zone.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeZone(JiffTimeZone);

/// The instants that a local date and time can denote in a time zone.
#[derive(Debug, PartialEq)]
pub enum LocalTimeResolution {
    Unique(Timestamp),
    /// The clocks go back, so it happens twice.
    Repeated([Timestamp; 2]),
    /// The clocks go forward over it. These are the instants meant by the old and the new offset.
    Skipped([Timestamp; 2]),
}

impl Default for TimeZone {
    fn default() -> Self {
        Self::UTC
    }
}

impl TimeZone {
    pub const UTC: Self = Self(JiffTimeZone::UTC);

    pub fn from_name(name: &str) -> Option<Self> {
        JiffTimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some()).map(Self)
    }

    /// The names worth offering in a list: those of the form `Region/City`, and UTC.
    pub fn list_names() -> Vec<String> {
        let mut names: Vec<String> = jiff::tz::db()
            .available()
            .map(|name| name.to_string())
            .filter(|name| name.contains('/') && !name.starts_with("Etc/"))
            .collect();
        names.sort();
        names.insert(0, "UTC".to_owned());
        names
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn format(&self, time: Timestamp, pattern: &str) -> String {
        JiffTimestamp::from(time).to_zoned_datetime(self.0.clone()).strftime(pattern).to_string()
    }

    /// The same time on the wall clock, `days` later.
    pub fn add_days(&self, time: Timestamp, days: i64) -> Timestamp {
        let later =
            JiffTimestamp::from(time).to_zoned_datetime(self.0.clone()).checked_add(jiff::Span::new().days(days));
        later.map_or(time, |later| later.timestamp().into())
    }

    pub fn resolve(&self, wall_clock: DateTime) -> Option<LocalTimeResolution> {
        let candidates = self.0.to_ambiguous_timestamp(wall_clock);
        let (earlier, later) = (candidates.earlier().ok()?, candidates.later().ok()?);
        let both = [earlier.into(), later.into()];
        Some(if earlier == later {
            LocalTimeResolution::Unique(earlier.into())
        } else if self.0.to_datetime(earlier) == wall_clock {
            LocalTimeResolution::Repeated(both)
        } else {
            LocalTimeResolution::Skipped(both)
        })
    }
}
