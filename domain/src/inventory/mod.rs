//! The rules of a sale's stock, orders and waitlist.
//!
//! A `SaleAggregate` is the part of one sale that a transaction has read. `apply_batch` applies commands to it, and
//! returns the `Reads` that it needs whenever data is missing. `finish` returns the `ChangeSet` to commit.

mod account;
mod aggregate;
mod apply;
mod change_set;
mod checkout;
mod edits;
mod orders;
mod reads;
mod snapshot;
#[cfg(test)]
mod tests;
mod waitlist;

pub use self::{
    aggregate::SaleAggregate,
    change_set::{Alert, ChangeSet, EntryChange, LogEntry, OrderChange, PaymentChange, ProviderCall, SaleChanges},
    reads::{MAX_EXPIRIES_PER_BATCH, Reads},
    snapshot::{PurchaseLimitUsage, SaleSnapshot, VariantInventory},
};
