//! Merges concurrent reads into one query.
//!
//! A lone request starts at once, and requests that arrive while a query runs share the next one. A query always starts
//! after its requests arrived, so a result is never older than its request.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use thread_local::ThreadLocal;
use tokio::{runtime::Handle, sync::oneshot, time::timeout};

use super::error::{Error, Result};

const MAX_BATCH_SIZE: usize = 1000;
const MAX_QUEUE_LENGTH: usize = 20 * MAX_BATCH_SIZE;
const LOAD_TIMEOUT: Duration = Duration::from_secs(5);

type Load<Key, Value> = dyn Fn(Vec<Key>) -> BoxFuture<'static, Result<Vec<Value>>> + Send + Sync;
type Request<Key, Value> = (Key, oneshot::Sender<Result<Value>>);

/// `None` while no task is draining the queue.
type Queue<Key, Value> = Mutex<Option<VecDeque<Request<Key, Value>>>>;

pub struct Batcher<Key: Send, Value: Send> {
    /// One for each thread, so that a batch crosses threads once and its requests never do.
    queues: ThreadLocal<Arc<Queue<Key, Value>>>,
    load: Arc<Load<Key, Value>>,
    runtime: Handle,
}

impl<Key: Send + 'static, Value: Send + 'static> Batcher<Key, Value> {
    /// `load` runs on `runtime`, and returns one value for each key, in the same order. Keys may repeat.
    pub fn new<Loading>(runtime: Handle, load: impl Fn(Vec<Key>) -> Loading + Send + Sync + 'static) -> Self
    where
        Loading: Future<Output = Result<Vec<Value>>> + Send + 'static,
    {
        Self { queues: ThreadLocal::new(), load: Arc::new(move |keys| load(keys).boxed()), runtime }
    }

    /// Fails with `Busy` if the queue is full or the query times out.
    pub async fn load(&self, key: Key) -> Result<Value> {
        self.enqueue(key).await.unwrap_or(Err(Error::Busy))
    }

    fn enqueue(&self, key: Key) -> oneshot::Receiver<Result<Value>> {
        let (sender, receiver) = oneshot::channel();
        let queue = self.queues.get_or_default();
        let mut requests = queue.lock();
        let requests = requests.get_or_insert_with(|| {
            tokio::spawn(drain_queue(Arc::clone(queue), Arc::clone(&self.load), self.runtime.clone()));
            VecDeque::new()
        });
        if requests.len() < MAX_QUEUE_LENGTH {
            requests.push_back((key, sender));
        }
        receiver
    }
}

async fn drain_queue<Key: Send + 'static, Value: Send + 'static>(
    queue: Arc<Queue<Key, Value>>,
    load: Arc<Load<Key, Value>>,
    runtime: Handle,
) {
    while let Some(batch) = take_batch(&queue).await {
        let (keys, senders): (Vec<Key>, Vec<_>) = batch.into_iter().unzip();
        let loading = load(keys);
        let loaded = runtime.spawn(async move { timeout(LOAD_TIMEOUT, loading).await? }).await;
        match loaded.unwrap_or(Err(Error::Busy)) {
            Ok(values) => senders.into_iter().zip(values).for_each(|(sender, value)| _ = sender.send(Ok(value))),
            Err(error) => senders.into_iter().for_each(|sender| _ = sender.send(Err(error.clone()))),
        }
    }
}

/// Returns `None`, and marks the queue as not being drained, if it is empty.
async fn take_batch<Key, Value>(queue: &Queue<Key, Value>) -> Option<Vec<Request<Key, Value>>> {
    // Yielding lets this thread parse the requests that are already in its sockets, so that they join the batch.
    let get_length = || queue.lock().as_ref().map_or(0, VecDeque::len);
    loop {
        let previous_length = get_length();
        tokio::task::yield_now().await;
        if !(previous_length + 1..MAX_BATCH_SIZE / 2).contains(&get_length()) {
            break;
        }
    }
    let mut requests = queue.lock();
    requests.take_if(|requests| requests.is_empty());
    requests.as_mut().map(|requests| requests.drain(..requests.len().min(MAX_BATCH_SIZE)).collect())
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn concurrent_requests_share_queries_and_get_their_own_values() {
        let batch_sizes = Arc::new(Mutex::new(Vec::new()));
        let recorded_sizes = Arc::clone(&batch_sizes);
        let batcher = Batcher::new(Handle::current(), move |keys: Vec<usize>| {
            recorded_sizes.lock().push(keys.len());
            async move { Ok(keys.into_iter().map(|key| key * 2).collect()) }
        });
        let values = join_all((0..2500).map(|key| batcher.load(key))).await;
        assert!(values.into_iter().eq((0..2500).map(|key| Ok(key * 2))));
        assert!(batch_sizes.lock().len() <= 10, "{batch_sizes:?}");
        assert_eq!(batcher.load(7).await, Ok(14));
    }
}
