//! The parts of pages that run in the browser. Each renders a form or text that works without scripts.

mod browser;
mod buy_box;
mod buy_box_state;
mod clock;
mod countdown;
#[cfg(feature = "all-islands")]
mod draw_check;
mod feed;
#[cfg(feature = "all-islands")]
mod proof_of_work;
mod purchase;
#[cfg(feature = "all-islands")]
mod refreshing;
mod stock_view;
mod waitlist_position;

pub use buy_box::BuyBox;
pub use countdown::{Deadline, LocalTime};
#[cfg(feature = "all-islands")]
pub use draw_check::DrawCheck;
#[cfg(feature = "all-islands")]
pub use proof_of_work::ProofOfWork;
#[cfg(feature = "all-islands")]
pub use refreshing::Refreshing;
