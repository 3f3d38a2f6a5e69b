//! An estimate of the server's clock. The device's own date is never read.

use std::cell::{Cell, RefCell};

use doorbuster_domain::time::Timestamp;
use gloo_timers::callback::Interval;
use leptos::{prelude::*, task::spawn_local};

use super::browser::{call_with_timeout, is_visible, on_visibility_change, sleep_with_jitter};
use crate::server_functions::get_server_time;

const TICK_MS: u32 = 50;
const RESYNC_MS: u32 = 5 * 60 * 1000;
/// A sample's error is up to half its round trip, so a slower sample is repeated.
const MAX_ROUND_TRIP_MS: f64 = 200.0;
const MAX_SAMPLES: u32 = 3;

thread_local! {
    static OFFSET_MS: Cell<Option<f64>> = const { Cell::new(None) };
    static IS_SYNCING: Cell<bool> = const { Cell::new(false) };
    static SUBSCRIBERS: RefCell<Vec<RwSignal<Option<Timestamp>>>> = const { RefCell::new(Vec::new()) };
}

/// Returns a signal of the server's time. It is `None` during server rendering and until the first sample.
pub fn use_server_time() -> RwSignal<Option<Timestamp>> {
    let now = RwSignal::new(None);
    Effect::new(move || {
        if SUBSCRIBERS.with_borrow(Vec::is_empty) {
            start_clock();
        }
        SUBSCRIBERS.with_borrow_mut(|subscribers| subscribers.push(now));
    });
    now
}

fn start_clock() {
    // Some devices stop their monotonic clock while they sleep.
    let resync = || {
        if is_visible() && !IS_SYNCING.replace(true) {
            spawn_local(sync_clock());
        }
    };
    resync();
    on_visibility_change(resync);
    Interval::new(RESYNC_MS, resync).forget();
    Interval::new(TICK_MS, publish_time).forget();
}

fn get_monotonic_ms() -> f64 {
    window().performance().map_or(0.0, |performance| performance.now())
}

async fn sync_clock() {
    let (mut best_round_trip, mut sample_count) = (f64::INFINITY, 0);
    while best_round_trip > MAX_ROUND_TRIP_MS && sample_count < MAX_SAMPLES {
        let sent_at = get_monotonic_ms();
        let Some(time) = call_with_timeout(get_server_time()).await else {
            sleep_with_jitter(1000).await;
            continue;
        };
        let round_trip = get_monotonic_ms() - sent_at;
        sample_count += 1;
        if round_trip < best_round_trip {
            best_round_trip = round_trip;
            OFFSET_MS.set(Some(time.0 as f64 - (sent_at + round_trip / 2.0)));
            publish_time();
        }
    }
    IS_SYNCING.set(false);
}

fn publish_time() {
    let now = OFFSET_MS.get().map(|offset| Timestamp((get_monotonic_ms() + offset) as i64));
    SUBSCRIBERS.with_borrow(|subscribers| subscribers.iter().for_each(|subscriber| subscriber.set(now)));
}
