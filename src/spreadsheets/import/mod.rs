//! Imports sales and tracking numbers from files. A file with any error changes nothing.

mod cell_parser;
mod columns;
mod dates;
mod defaults;
mod fields;
mod parser_thread;
mod products;
mod sale_inputs;
mod sales;
pub mod tracking;

pub use self::{
    dates::DateOrder,
    defaults::Defaults,
    sales::{import_sales, preview_sales},
};
