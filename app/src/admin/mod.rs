//! Staff pages. They are plain forms; only the live statistics need scripts.

pub mod access;
pub mod api_reference;
pub mod attention;
mod charts;
pub mod crowd;
pub mod dashboard;
pub mod import;
pub mod integrations;
pub mod layout;
pub mod models;
mod options;
pub mod order;
pub mod orders;
pub mod rehearsal;
pub mod report;
pub mod sale;
pub mod sale_form;
pub mod sales;
pub mod settings;
pub mod team;
mod widgets;
