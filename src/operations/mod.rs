//! The statistics and checks with which staff operate a sale.

pub mod audit;
pub mod failed_jobs;
pub mod load_test;
pub mod metrics;
pub mod readiness;
pub mod report;
pub mod traffic;
