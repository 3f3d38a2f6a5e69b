//! Server-sent events for open goods pages. A sale is read and serialized once for all its subscribers.

use std::{
    collections::HashMap,
    convert::Infallible,
    time::{Duration, Instant},
};

use axum::{
    body::{Body, Bytes},
    http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName},
    response::IntoResponse,
};
use doorbuster_app::{i18n::Language, presentation::SaleExt};
use doorbuster_domain::ids::SaleId;
use futures_util::stream;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::extract::Path;
use crate::{
    app_state::AppState,
    infra::error::{Error, Result},
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Proxies close streams that stay idle.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(25);

/// Per process. Beyond it, pages keep reconnecting and show that their numbers may be stale.
const MAX_STREAMS: usize = 50_000;

/// Prices are preformatted, so each language has its own feed.
type FeedKey = (SaleId, Language);

#[derive(Default)]
pub struct Feeds(Mutex<HashMap<FeedKey, watch::Sender<Bytes>>>);

pub async fn stream_sale(
    state: &'static AppState,
    feeds: &'static Feeds,
    Path(sale_id): Path<SaleId>,
) -> Result<impl IntoResponse> {
    // A quarter of the file descriptors stay free for other requests.
    let max_streams = MAX_STREAMS.min(rlimit::Resource::NOFILE.get_soft().unwrap_or_default() as usize / 4 * 3);
    if state.traffic.count_watchers() >= max_streams {
        return Err(Error::Busy);
    }
    let key = (sale_id, Language::current());
    let subscription = feeds.0.lock().get(&key).map(watch::Sender::subscribe);
    let mut events = match subscription {
        Some(events) => events,
        None => {
            let first_event = load_event(state, key).await?;
            let mut senders = feeds.0.lock();
            let feed = senders.entry(key).or_insert_with(|| {
                let feed = watch::Sender::new(first_event);
                tokio::spawn(publish_events(state, feeds, key, feed.clone()));
                feed
            });
            feed.subscribe()
        }
    };
    events.mark_changed();
    let watcher = state.traffic.register_watcher(sale_id);
    // A slow reader skips to the newest event, so nothing is buffered for it.
    let events = stream::unfold((events, watcher), async |(mut events, watcher)| {
        events.changed().await.ok()?;
        let event = events.borrow_and_update().clone();
        Some((Ok::<_, Infallible>(event), (events, watcher)))
    });
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(events)))
}

async fn load_event(state: &AppState, (sale_id, language): FeedKey) -> Result<Bytes> {
    let sale = state.catalog.get_published_sale(sale_id).await?;
    let live = language.with_locale(|| sale.to_live());
    Ok(format!("data: {}\n\n", serde_json::to_string(&live)?).into())
}

/// Runs until `feed` has no subscriber, the sale is unpublished, or the process shuts down.
async fn publish_events(state: &'static AppState, feeds: &'static Feeds, key: FeedKey, feed: watch::Sender<Bytes>) {
    let mut last_sent_at = Instant::now();
    loop {
        state.runtimes.shutdown.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await;
        let event = load_event(state, key).await;
        {
            let mut senders = feeds.0.lock();
            if feed.receiver_count() == 0 || event == Err(Error::NotFound) || state.runtimes.shutdown.is_cancelled() {
                senders.remove(&key);
                return;
            }
        }
        if let Ok(event) = event
            && (event != *feed.borrow() || last_sent_at.elapsed() > KEEP_ALIVE_INTERVAL)
        {
            feed.send_replace(event);
            last_sent_at = Instant::now();
        }
    }
}
