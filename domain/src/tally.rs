//! Running totals of a sale, kept so that no page has to count its orders.

use strum::IntoStaticStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tally {
    Paid,
    Shipped,
    Expired,
    Cancelled,
    /// The timestamp at which no unit was available for the first time.
    #[strum(serialize = "gone_at")]
    DepletedAt,
    Received,
    #[strum(serialize = "given_back")]
    Refunded,
}

impl Tally {
    /// Returns the `name` column of the `tallies` table.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
