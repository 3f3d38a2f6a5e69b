//! Runs a file's parser on a dedicated thread, and converts its messages to a validation error.

use std::collections::HashSet;

use doorbuster_domain::error::FieldError;
use tokio::sync::{Semaphore, oneshot};

use crate::infra::error::{Error, Result};

const MAX_REPORTED_ERRORS: usize = 20;
/// The HTML converter recurses once per level of nesting.
const STACK_BYTES: usize = 128 << 20;

/// Allows one parser at a time, because a large file takes a few hundred megabytes.
static PARSER_PERMITS: Semaphore = Semaphore::const_new(1);

/// A panic in `parse` is reported as a damaged file.
pub async fn run_parser<Content: Send + 'static>(
    parse: impl FnOnce() -> Result<Content, Vec<String>> + Send + 'static,
) -> Result<Content> {
    let permit = PARSER_PERMITS.acquire().await;
    let (sender, receiver) = oneshot::channel();
    let run = move || {
        let _permit = permit;
        let _ = sender.send(parse());
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run).map_err(Error::internal)?;
    receiver.await.unwrap_or_else(|_| Err(vec!["The file is damaged.".to_owned()])).map_err(build_file_error)
}

/// Returns an error of the `file` field with the first `MAX_REPORTED_ERRORS` distinct `messages`.
pub fn build_file_error(mut messages: Vec<String>) -> Error {
    let mut seen = HashSet::new();
    messages.retain(|message| seen.insert(message.clone()));
    if messages.len() > MAX_REPORTED_ERRORS {
        let omitted_count = messages.drain(MAX_REPORTED_ERRORS..).count();
        messages.push(format!("There are {omitted_count} more."));
    }
    Error::Invalid(messages.into_iter().map(|message| FieldError::new("file", message)).collect())
}
