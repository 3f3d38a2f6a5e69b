//! Why a reservation or a waitlist entry was rejected.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumString, IntoStaticStr};

use crate::translatable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, EnumCount, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RejectionReason {
    NotStarted,
    Ended,
    Paused,
    LimitReached,
    /// Too many of the person's holds have expired or been cancelled.
    TooManyHolds,
    NotEnough,
    AllHeld,
    SoldOut,
    #[serde(rename = "in_line")]
    #[strum(serialize = "in_line")]
    AlreadyOnWaitlist,
    #[serde(rename = "line_only")]
    #[strum(serialize = "line_only")]
    WaitlistOnly,
    NotInvited,
}

impl RejectionReason {
    /// As the JSON API names it.
    pub fn code(self) -> &'static str {
        if self == Self::TooManyHolds { Self::LimitReached } else { self }.into()
    }

    /// What happened and what to do next.
    pub fn message(self) -> &'static str {
        match self {
            Self::NotStarted => translatable!("The sale has not opened yet. Try again when it opens."),
            Self::Ended => translatable!("This sale has ended."),
            Self::Paused => translatable!("The shop has paused this sale. Try again in a moment."),
            Self::LimitReached => translatable!("That would take you past this sale's limit per person."),
            Self::TooManyHolds => {
                translatable!("You have let several holds in this sale go unpaid, so it is other people's turn.")
            }
            Self::NotEnough => translatable!("Fewer are left than you asked for. Try a smaller quantity."),
            Self::AllHeld => translatable!("Other shoppers hold the last ones. Any that go unpaid will come back."),
            Self::SoldOut => translatable!("Sorry, this is sold out."),
            Self::AlreadyOnWaitlist => translatable!("You are in line for this sale already."),
            Self::WaitlistOnly => translatable!("These go to the people in line first. Join the line."),
            Self::NotInvited => translatable!("This sale is by invitation, and your mail address is not on the list."),
        }
    }
}
