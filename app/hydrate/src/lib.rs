//! The WASM entry point.

// Linked for its islands, which export themselves.
use doorbuster_app as _;

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}
