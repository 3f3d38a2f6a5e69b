//! Subscribes to a sale's server-sent events.

use std::{cell::RefCell, rc::Rc};

use doorbuster_domain::live::LiveSale;
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{EventSource, MessageEvent};

use super::browser::{is_visible, on_visibility_change, sleep_with_jitter};

/// Keeps `sale` current. The returned signal is true while the connection is lost.
pub fn subscribe_to_sale(sale: RwSignal<LiveSale>) -> RwSignal<bool> {
    let is_disconnected = RwSignal::new(false);
    Effect::new(move || {
        let feed = Rc::new(Feed { sale, is_disconnected, source: RefCell::new(None) });
        feed.update_connection();
        on_visibility_change(move || feed.update_connection());
    });
    is_disconnected
}

struct Feed {
    sale: RwSignal<LiveSale>,
    is_disconnected: RwSignal<bool>,
    source: RefCell<Option<EventSource>>,
}

impl Feed {
    /// A hidden tab closes its connection, because browsers allow six HTTP/1.1 connections per origin.
    fn update_connection(self: &Rc<Self>) {
        if !is_visible() {
            self.close();
        } else if self.source.borrow().is_none() {
            self.open();
        }
    }

    fn close(&self) {
        if let Some(source) = self.source.take() {
            source.close();
        }
    }

    fn open(self: &Rc<Self>) {
        let (sale, is_disconnected, feed) = (self.sale, self.is_disconnected, Rc::clone(self));
        let Ok(source) = EventSource::new(&format!("/sales/{}/live", sale.with_untracked(|sale| sale.id))) else {
            return;
        };
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            if let Some(update) = event.data().as_string().and_then(|json| serde_json::from_str(&json).ok()) {
                sale.set(update);
                is_disconnected.set(false);
            }
        });
        // The browser's own retry stops permanently on an error status, such as a proxy's 502.
        let on_error = Closure::once_into_js(move || {
            feed.close();
            is_disconnected.set(true);
            spawn_local(async move {
                sleep_with_jitter(1000).await;
                feed.update_connection();
            });
        });
        source.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
        source.set_onerror(Some(on_error.unchecked_ref()));
        self.source.replace(Some(source));
    }
}
