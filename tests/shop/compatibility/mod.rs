//! Compatibility with release 0.1.1, whose database and responses are recorded in tests/fixtures/format-1.

mod format_1;
mod observations;
mod public_strings;
mod scenario;
