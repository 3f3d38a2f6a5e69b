//! The threads of a process, and its graceful shutdown.

use tokio::runtime::{Builder, Handle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[derive(Clone)]
pub struct Runtimes {
    /// Runs the write path's calls to Redis and MySQL, which must not queue behind an HTTP thread's connections.
    pub main: Handle,
    /// Runs work that may take long, so that no reservation waits behind it.
    pub background: Handle,
    pub shutdown: CancellationToken,
    /// The tasks that a graceful shutdown waits for.
    pub tasks: TaskTracker,
}

impl Runtimes {
    /// Uses the caller's runtime as `main`.
    pub fn start() -> std::io::Result<Self> {
        Ok(Self {
            main: Handle::current(),
            background: spawn_runtime_thread("background")?,
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })
    }
}

/// Starts a thread with a single-threaded runtime, which runs until the process exits.
pub fn spawn_runtime_thread(name: &str) -> std::io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}
