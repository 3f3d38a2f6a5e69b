//! The write path. Every change to a sale's stock, orders, waitlist or terms is a command on the sale's queue, and is
//! committed in a batch. docs/architecture.md describes the design.

mod admission;
mod batch;
mod commit;
pub mod draw;
mod draw_ranks;
mod expiry;
pub mod flags;
pub mod jobs;
mod queue;
mod rejection;
pub mod rows;
pub mod sales;
mod service;
mod snapshots;
pub mod statistics;
mod store;
mod worker;

pub use self::service::{Inventory, InventoryDependencies, SaleEdit};
