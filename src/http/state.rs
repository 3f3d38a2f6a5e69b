//! The router's state type.

use axum::{Router, extract::State};

use crate::app_state::AppState;

pub type Routes = Router<&'static AppState>;
pub type StateRef = State<&'static AppState>;
