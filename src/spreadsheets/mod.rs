//! Import and export of CSV and xlsx files.

pub mod export;
pub mod import;
pub mod sheet;
