//! Default values for what a file lacks, from flags or form fields.

use clap::Args;
use doorbuster_domain::profile::Profile;

use super::{columns::Column, dates::DateOrder};

#[derive(Args, Clone, Default)]
pub struct Defaults {
    /// An ISO 4217 code, such as EUR [default: the shop's]
    #[arg(long)]
    pub currency: Option<String>,
    /// The zone of times that name none, such as Europe/Berlin [default: the shop's]
    #[arg(long)]
    pub time_zone: Option<String>,
    /// For rows without a price, such as 19.90
    #[arg(long)]
    pub price: Option<String>,
    /// For rows without a stock
    #[arg(long)]
    pub stock: Option<String>,
    /// For goods without a start, such as "2027-03-01 10:00"
    #[arg(long)]
    pub start_time: Option<String>,
    /// For goods without an end
    #[arg(long)]
    pub end_time: Option<String>,
    /// How to read dates such as 03/04/2027 [default: as the file's other dates show]
    #[arg(long)]
    pub date_order: Option<DateOrder>,
}

impl Defaults {
    pub fn fill_from_profile(self, profile: &Profile) -> Self {
        let non_empty = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Self {
            currency: self.currency.or(non_empty(&profile.currency)),
            time_zone: self.time_zone.or(non_empty(&profile.time_zone)),
            ..self
        }
    }

    /// Returns the name and the value of the flag that is the default for `column`.
    pub(super) fn find_flag(&self, column: Column) -> Option<(&'static str, Option<&str>)> {
        let (flag, value) = match column {
            Column::Currency => ("--currency", &self.currency),
            Column::TimeZone => ("--time-zone", &self.time_zone),
            Column::Price => ("--price", &self.price),
            Column::Stock => ("--stock", &self.stock),
            Column::Start => ("--start-time", &self.start_time),
            Column::End => ("--end-time", &self.end_time),
            _ => return None,
        };
        Some((flag, value.as_deref().map(str::trim)))
    }
}
