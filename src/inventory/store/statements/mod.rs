//! The batch statements. They are the only SQL that is built as text: a script of several statements cannot take bound
//! parameters, and it saves a round trip for each statement while sales are locked.
//!
//! Only numbers, this program's own keywords and the literals of `script` may be written into them.

mod queries;
mod script;
mod writes;

pub use self::{
    queries::{Query, build_lock, build_snapshot_query, build_version_guard},
    writes::build_writes,
};
