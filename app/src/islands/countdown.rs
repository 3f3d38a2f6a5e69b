//! Countdowns, and timestamps in the browser's time zone.

use doorbuster_domain::time::{DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, Timestamp};
use js_sys::{Date, Object, Reflect};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::{browser::reload, clock::use_server_time};
use crate::t;

/// Shows dashes while `seconds_left` is `None`, because a cached page cannot contain the current time.
#[component]
pub fn Countdown(seconds_left: Memo<Option<i64>>) -> impl IntoView {
    let render_cell = move |label: String, unit_seconds: i64, modulus: i64| {
        let digits = move || {
            seconds_left.get().map_or("––".to_owned(), |seconds| format!("{:02}", seconds / unit_seconds % modulus))
        };
        view! { <span class="countdown-cell"><b>{digits}</b><small>{label}</small></span> }
    };
    // A timer's role keeps screen readers from announcing every second.
    view! {
        <div class="countdown" role="timer">
            {render_cell(t!("days"), DAY_SECONDS, i64::MAX)}
            {render_cell(t!("hours"), HOUR_SECONDS, 24)}
            {render_cell(t!("min"), MINUTE_SECONDS, 60)}
            {render_cell(t!("sec"), 1, 60)}
        </div>
    }
}

/// Formats `seconds` as `09:41`, `3:09:41` or `2 d 3 h`.
pub fn format_countdown(seconds: i64) -> String {
    let (days, hours) = (seconds / DAY_SECONDS, seconds / HOUR_SECONDS % 24);
    let (minutes, seconds) = (seconds / MINUTE_SECONDS % 60, seconds % 60);
    match (days, hours) {
        (0, 0) => format!("{minutes:02}:{seconds:02}"),
        (0, _) => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => t!("{days} d {hours} h", days = days, hours = hours),
    }
}

pub fn format_in_browser_zone(time: Timestamp) -> String {
    let options = Object::new();
    let fields = [
        ("weekday", "short"),
        ("day", "numeric"),
        ("month", "short"),
        ("hour", "numeric"),
        ("minute", "2-digit"),
        ("timeZoneName", "short"),
    ];
    for (field, style) in fields {
        let _ = Reflect::set(&options, &field.into(), &style.into());
    }
    let page_language = document().document_element().and_then(|html| html.get_attribute("lang")).unwrap_or_default();
    // The browser's regional variant of the page's language, such as en-GB.
    let language = window()
        .navigator()
        .language()
        .filter(|browser_language| browser_language.starts_with(&page_language))
        .unwrap_or(page_language);
    Date::new(&JsValue::from_f64(time.0 as f64)).to_locale_string(&language, &options).into()
}

/// Shows `sale_zone_text` until hydration, and then `time` in the browser's time zone.
#[island]
pub fn LocalTime(time: Timestamp, sale_zone_text: String) -> impl IntoView {
    let text = RwSignal::new(sale_zone_text);
    Effect::new(move || text.set(format_in_browser_zone(time)));
    view! { <span>{move || text.get()}</span> }
}

/// Time left until `time`. The page reloads shortly after it, to show the order's new state.
#[island]
pub fn Deadline(time: Timestamp) -> impl IntoView {
    const RELOAD_AFTER_SECONDS: i64 = 2;
    let now = use_server_time();
    let is_overdue = Memo::new(move |_| now.get().map(|now| now >= time.add_seconds(RELOAD_AFTER_SECONDS)));
    // Reloads only on the transition: a page that is overdue when it loads would otherwise reload in a loop.
    Effect::new(move |previous: Option<Option<bool>>| {
        if is_overdue.get() == Some(true) && previous == Some(Some(false)) {
            reload();
        }
        is_overdue.get()
    });
    let text = move || now.get().map_or("––:––".to_owned(), |now| format_countdown(now.seconds_until(time)));
    view! { <span class="deadline" role="timer">{text}</span> }
}
