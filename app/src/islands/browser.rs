//! Wrappers around browser APIs. Call them from effects and handlers, which the server never runs.

use std::pin::pin;

use futures_util::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, closure::Closure};

const CALL_TIMEOUT_MS: u32 = 8000;

/// Runs `handler` when the page is hidden, shown, or restored from the back-forward cache.
pub fn on_visibility_change(handler: impl Fn() + 'static) {
    let handler = Closure::<dyn Fn()>::new(handler).into_js_value();
    let _ = document().add_event_listener_with_callback("visibilitychange", handler.unchecked_ref());
    let _ = window().add_event_listener_with_callback("pageshow", handler.unchecked_ref());
}

pub fn is_visible() -> bool {
    !document().hidden()
}

pub fn navigate_to(path: &str) {
    let _ = window().location().set_href(path);
}

pub fn reload() {
    let _ = window().location().reload();
}

/// Waits between `min_delay_ms` and twice that, so that the retries of many clients are spread out.
pub async fn sleep_with_jitter(min_delay_ms: u32) {
    TimeoutFuture::new(min_delay_ms + (js_sys::Math::random() * f64::from(min_delay_ms)) as u32).await;
}

/// Returns a server function's reply, or `None` if `call` failed or timed out.
pub async fn call_with_timeout<T>(call: impl Future<Output = Result<T, ServerFnError>>) -> Option<T> {
    match select(pin!(call), TimeoutFuture::new(CALL_TIMEOUT_MS)).await {
        Either::Left((reply, _)) => reply.ok(),
        Either::Right(_) => None,
    }
}

/// Returns the body at `path`, or `None` if the request failed or was redirected.
#[cfg(feature = "all-islands")]
pub async fn fetch_text(path: &str) -> Option<String> {
    let response = gloo_net::http::Request::get(path).send().await.ok()?;
    if response.ok() && !response.redirected() { response.text().await.ok() } else { None }
}
