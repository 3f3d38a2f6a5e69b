//! A sale's images, calendar event and reminder.

use axum::{
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    response::{IntoResponse, Response},
};
use doorbuster_app::{
    pages::notice::NoticePage,
    presentation::{SaleExt, format_duration},
    t,
};
use doorbuster_domain::{
    ids::{ImageId, SaleId},
    time::Timestamp,
    time_zone::TimeZone,
};
use icalendar::{Alarm, Calendar, Component, Event, EventLike, Trigger};
use leptos::view;

use crate::{
    catalog::ImageSize,
    http::{assets::IMMUTABLE_CACHE_CONTROL, extract::Path, pages::render_page, state::StateRef},
    identity::Shopper,
    infra::error::Result,
    notifications::REMINDER_LEAD_SECONDS,
};

/// The calendar event marks the opening, however long the sale runs.
const MAX_EVENT_SECONDS: i64 = 1800;

pub async fn get_image(
    State(state): StateRef,
    Path((id, size)): Path<(ImageId, ImageSize)>,
) -> Result<impl IntoResponse> {
    let headers =
        [(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, IMMUTABLE_CACHE_CONTROL), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, state.images.get(id, size).await?))
}

pub async fn get_calendar_event(State(state): StateRef, Path(id): Path<SaleId>) -> Result<impl IntoResponse> {
    let sale = state.catalog.get_published_sale(id).await?;
    let (url, window) = (state.site().url(&sale.path()), sale.terms.window);
    let format_utc = |time: Timestamp| TimeZone::UTC.format(time, "%Y%m%dT%H%M%SZ");
    let title = t!("{sale} goes on sale", sale = sale.listing.name);
    let description = t!("Sign in before the start at {address}", address = url);
    let event = Event::new()
        .uid(&url)
        .sequence(sale.revision as u32)
        .summary(&title)
        .description(&description)
        .url(&url)
        .add_property("DTSTART", format_utc(window.start_time))
        .add_property("DTEND", format_utc(window.end_time.min(window.start_time.add_seconds(MAX_EVENT_SECONDS))))
        .alarm(Alarm::display(&title, Trigger::before_start(chrono::Duration::minutes(10))))
        .done();
    let headers = [
        (CONTENT_TYPE, "text/calendar; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"sale.ics\""),
        (CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, Calendar::new().push(event).done().to_string()))
}

pub async fn request_reminder(State(state): StateRef, Path(id): Path<SaleId>, shopper: Shopper) -> Result<Response> {
    state.reminders.subscribe(&shopper, id).await?;
    let lead_time = format_duration(REMINDER_LEAD_SECONDS);
    let message = t!("We will mail {email} {time} before the opening.", email = shopper.email, time = lead_time);
    let (title, link_label, link_href) = (t!("Reminder set"), t!("Back to the sale"), format!("/sales/{id}"));
    Ok(render_page(state, move || view! { <NoticePage title message link_label link_href /> }).await)
}
