//! A short-lived cache in which concurrent requests for a key share one load.

use std::{
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::RwLock;

use super::error::{Error, Result};

const LOAD_TIMEOUT: Duration = Duration::from_secs(2);

/// While loads fail with `Busy`, the last value is served.
pub struct Cache<Key, Value> {
    slots: quick_cache::sync::Cache<Key, Arc<Slot<Value>>>,
    lifetime: Duration,
    load_timeout: Duration,
    generation: Arc<AtomicU64>,
}

struct Slot<Value> {
    entry: RwLock<Option<CacheEntry<Value>>>,
    loading: tokio::sync::Mutex<()>,
}

struct CacheEntry<Value> {
    loaded: Result<Value>,
    expires_at: Instant,
    generation: u64,
}

impl<Key: Clone + Eq + Hash, Value: Clone> Cache<Key, Value> {
    pub fn new(capacity: usize, lifetime: Duration) -> Self {
        Self {
            slots: quick_cache::sync::Cache::new(capacity),
            lifetime,
            load_timeout: LOAD_TIMEOUT,
            generation: Arc::default(),
        }
    }

    /// Extends the timeout for loads that read `count` other caches in sequence, each of which may time out first.
    pub fn with_nested_caches(self, count: u32) -> Self {
        Self { load_timeout: LOAD_TIMEOUT * (count + 1), ..self }
    }

    /// Makes every value stale whenever `generation` is incremented.
    pub fn with_generation(self, generation: Arc<AtomicU64>) -> Self {
        Self { generation, ..self }
    }

    /// Returns the value if it is fresh.
    pub fn peek(&self, key: &Key) -> Option<Value> {
        self.get_fresh(&*self.slots.get(key)?, Instant::now())?.ok()
    }

    pub async fn get<Load: Future<Output = Result<Value>>>(
        &self,
        key: Key,
        load: impl FnOnce() -> Load,
    ) -> Result<Value> {
        let requested_at = Instant::now();
        let new_slot = || Ok::<_, Error>(Arc::new(Slot { entry: RwLock::new(None), loading: Default::default() }));
        let slot = self.slots.get_or_insert_with(&key, new_slot)?;
        if let Some(loaded) = self.get_fresh(&slot, requested_at) {
            return loaded;
        }
        let _load_guard = slot.loading.lock().await;
        if let Some(loaded) = self.get_fresh(&slot, requested_at) {
            return loaded;
        }
        let generation = self.generation.load(Ordering::SeqCst);
        // Boxed, so that the usual path does not carry the load's large future.
        let mut loaded = Box::pin(tokio::time::timeout(self.load_timeout, load())).await.unwrap_or(Err(Error::Busy));
        let mut entry = slot.entry.write();
        if let (Err(Error::Busy), Some(last)) = (&loaded, &*entry) {
            loaded = last.loaded.clone();
        }
        // An error is returned only to the callers that waited for it: another process may create the value at any time.
        let expires_at = Instant::now() + if loaded.is_ok() { self.lifetime } else { Duration::ZERO };
        *entry = Some(CacheEntry { loaded: loaded.clone(), expires_at, generation });
        loaded
    }

    fn get_fresh(&self, slot: &Slot<Value>, requested_at: Instant) -> Option<Result<Value>> {
        let generation = self.generation.load(Ordering::SeqCst);
        let entry = slot.entry.read();
        entry
            .as_ref()
            .filter(|entry| requested_at < entry.expires_at && entry.generation == generation)
            .map(|entry| entry.loaded.clone())
    }
}
