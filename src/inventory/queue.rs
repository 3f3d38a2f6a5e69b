//! The bounded queue of commands that each sale has, and the order in which sales get a batch.
//!
//! A lone command starts at once. Commands that arrive while a batch of their sale runs share the next one.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use doorbuster_domain::{
    command::{Command, Outcome, ReservationRequest},
    ids::SaleId,
    sale::Sale,
    sale_input::SaleInput,
    time::Timestamp,
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, oneshot};

use super::admission::Denial;
use crate::infra::error::Result;

/// The limit applies to requests and to other commands separately.
const MAX_BATCH_SIZE: usize = 1000;
/// The longest time for which requests can have a sale's batches to themselves. See `SaleQueue::finish_batch`.
const MAX_PRIORITY_PAUSE: Duration = Duration::from_millis(100);
const MAX_QUEUE_LENGTH: usize = 20 * MAX_BATCH_SIZE;
/// The queue takes as many requests as it drains in this time, so that the excess fails at once and not after a wait.
const MAX_REQUEST_BACKLOG: Duration = Duration::from_secs(1);
/// How long a request for units may queue before it fails with `Busy`.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// The same for other commands, whose senders have more to lose.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

/// Edits the input, given the sale under its lock and the current time.
pub type Revision = dyn Fn(&Sale, &mut SaleInput, Timestamp) -> Result<()> + Send + Sync;

/// The variants other than `Apply` replace or delete the whole sale, and so have a batch to themselves.
pub enum Operation {
    Apply(Command),
    Revise { staff: String, description: String, revision: Box<Revision> },
    DeleteDraft { staff: String },
    DeleteRehearsal,
}

/// `Ok(Err(_))` means that Redis denied a reservation, which therefore has not reached MySQL.
pub type Response = Result<Result<Outcome, Denial>>;

/// Dropping one makes its sender fail with `Busy`.
pub struct PendingCommand {
    pub operation: Operation,
    /// It is a reservation that Redis has yet to grant.
    pub needs_admission: bool,
    received_at: Instant,
    /// The same instant by the estimate of MySQL's clock.
    timestamp: Timestamp,
    responder: oneshot::Sender<Response>,
}

impl PendingCommand {
    pub fn as_command(&self) -> Option<&Command> {
        if let Operation::Apply(command) = &self.operation { Some(command) } else { None }
    }

    pub fn as_request(&self) -> Option<&ReservationRequest> {
        self.as_command()?.as_request()
    }

    /// If the client has disconnected, a retry with the same idempotency key returns the order.
    pub fn send_response(self, response: Response) {
        let _ = self.responder.send(response);
    }

    /// Returns whether its sender still waits, and it has not timed out.
    pub fn is_awaited(&self, now: Instant) -> bool {
        let timeout = if self.as_request().is_some() { REQUEST_TIMEOUT } else { COMMAND_TIMEOUT };
        now - self.received_at < timeout && !self.responder.is_closed()
    }
}

struct SaleQueue {
    /// Reservations and waitlist entries.
    requests: VecDeque<PendingCommand>,
    /// All other commands, which go first in a batch.
    priority_commands: VecDeque<PendingCommand>,
    /// Until then, batches take requests only.
    priority_resumes_at: Instant,
    /// The sale is among the ready ones, or has a batch running.
    is_scheduled: bool,
    batch_started_at: Instant,
    /// The numbers of priority commands and of requests in the running batch.
    batch_counts: (usize, usize),
    last_batch_duration: Duration,
}

impl SaleQueue {
    fn new(now: Instant) -> Self {
        Self {
            requests: VecDeque::new(),
            priority_commands: VecDeque::new(),
            priority_resumes_at: now,
            is_scheduled: false,
            batch_started_at: now,
            batch_counts: (0, 0),
            last_batch_duration: Duration::ZERO,
        }
    }

    fn has_runnable_commands(&self, now: Instant) -> bool {
        !self.requests.is_empty() || (!self.priority_commands.is_empty() && now >= self.priority_resumes_at)
    }

    fn has_room_for_request(&self, now: Instant) -> bool {
        let batch_count = MAX_REQUEST_BACKLOG.div_duration_f32(self.last_batch_duration).max(2.0) as usize;
        self.requests.len() < batch_count.saturating_mul(MAX_BATCH_SIZE).min(MAX_QUEUE_LENGTH)
            && self.requests.front().is_none_or(|oldest| now - oldest.received_at < MAX_REQUEST_BACKLOG)
    }

    /// Moves commands to `batch` until it is full.
    fn fill_batch(&mut self, batch: &mut Vec<PendingCommand>, cutoff: Timestamp, now: Instant) {
        let is_exclusive = |command: &PendingCommand| command.as_command().is_none();
        let takes_priority = now >= self.priority_resumes_at;
        if batch.is_empty() && takes_priority {
            batch.extend(
                self.priority_commands.pop_front_if(|command| is_exclusive(command) && command.timestamp <= cutoff),
            );
        }
        if batch.first().is_some_and(is_exclusive) {
            return;
        }
        let count_eligible = |commands: &VecDeque<PendingCommand>, taken_count: usize| {
            let candidates = commands.iter().take(MAX_BATCH_SIZE - taken_count);
            candidates.take_while(|command| !is_exclusive(command) && command.timestamp <= cutoff).count()
        };
        let priority_count = batch.partition_point(|command| command.as_request().is_none());
        batch.extend(self.requests.drain(..count_eligible(&self.requests, batch.len() - priority_count)));
        let added_count = if takes_priority { count_eligible(&self.priority_commands, priority_count) } else { 0 };
        self.batch_counts = (priority_count + added_count, batch.len() - priority_count);
        batch.splice(priority_count..priority_count, self.priority_commands.drain(..added_count));
    }

    /// A payment costs MySQL about eight times as much as a reservation, so a few payers in every batch would take most
    /// of the sale's time. After a batch of both kinds, requests therefore have the batches to themselves: for four times
    /// its duration, multiplied by their share of its commands.
    fn finish_batch(&mut self, now: Instant) {
        self.last_batch_duration = now - self.batch_started_at;
        if let (priority_count @ 1.., request_count @ 1..) = std::mem::take(&mut self.batch_counts) {
            let request_share = request_count as f32 / (request_count + priority_count) as f32;
            self.priority_resumes_at =
                now + self.last_batch_duration.mul_f32(4.0 * request_share).min(MAX_PRIORITY_PAUSE);
        }
    }
}

/// A sale has a queue while it has commands waiting, a batch running or its priority commands paused.
pub struct CommandQueues {
    queues: Mutex<FxHashMap<SaleId, SaleQueue>>,
    /// Receives each sale that may have commands to run, and has no batch running.
    ready_sales: mpsc::UnboundedSender<SaleId>,
}

impl CommandQueues {
    /// Also returns the receiver of the sales that are ready for a batch, longest waiting first.
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<SaleId>) {
        let (ready_sales, receiver) = mpsc::unbounded_channel();
        (Arc::new(Self { queues: Mutex::default(), ready_sales }), receiver)
    }

    /// The receiver fails at once if the queue is full.
    pub fn push(
        &self,
        sale_id: SaleId,
        operation: Operation,
        needs_admission: bool,
        timestamp: Timestamp,
    ) -> oneshot::Receiver<Response> {
        let ((responder, receiver), now) = (oneshot::channel(), Instant::now());
        let command = PendingCommand { operation, needs_admission, received_at: now, timestamp, responder };
        let mut queues = self.queues.lock();
        let queue = queues.entry(sale_id).or_insert_with(|| SaleQueue::new(now));
        match command.as_request() {
            Some(_) if queue.has_room_for_request(now) => queue.requests.push_back(command),
            None if queue.priority_commands.len() < MAX_QUEUE_LENGTH => queue.priority_commands.push_back(command),
            _ => {}
        }
        self.schedule(sale_id, queue);
        receiver
    }

    fn schedule(&self, sale_id: SaleId, queue: &mut SaleQueue) {
        if !std::mem::replace(&mut queue.is_scheduled, true) {
            let _ = self.ready_sales.send(sale_id);
        }
    }

    pub fn has_runnable_commands(&self) -> bool {
        let now = Instant::now();
        self.queues.lock().values().any(|queue| queue.has_runnable_commands(now))
    }

    /// Call this for each ready sale. Returns `None` if it has no command to run.
    pub fn start_batch(self: &Arc<Self>, sale_id: SaleId) -> Option<BatchPermit> {
        let (mut queues, now) = (self.queues.lock(), Instant::now());
        let queue = queues.get_mut(&sale_id)?;
        if queue.has_runnable_commands(now) {
            queue.batch_started_at = now;
            return Some(BatchPermit { queues: Arc::clone(self), sale_id });
        }
        if now < queue.priority_resumes_at {
            queue.is_scheduled = false;
            tokio::spawn(Arc::clone(self).schedule_at(sale_id, queue.priority_resumes_at));
        } else {
            queues.remove(&sale_id);
        }
        None
    }

    async fn schedule_at(self: Arc<Self>, sale_id: SaleId, instant: Instant) {
        tokio::time::sleep_until(instant.into()).await;
        if let Some(queue) = self.queues.lock().get_mut(&sale_id) {
            self.schedule(sale_id, queue);
        }
    }
}

/// The right to take a sale's commands. Dropping it makes the sale ready for its next batch.
pub struct BatchPermit {
    queues: Arc<CommandQueues>,
    sale_id: SaleId,
}

impl BatchPermit {
    /// Adds the waiting commands that arrived by `cutoff` to `batch`, in which requests come last.
    pub fn fill_batch(&self, batch: &mut Vec<PendingCommand>, cutoff: Timestamp) {
        let now = Instant::now();
        if let Some(queue) = self.queues.queues.lock().get_mut(&self.sale_id) {
            queue.fill_batch(batch, cutoff, now);
        }
        batch.retain(|command| command.is_awaited(now));
    }
}

impl Drop for BatchPermit {
    fn drop(&mut self) {
        if let Some(queue) = self.queues.queues.lock().get_mut(&self.sale_id) {
            queue.finish_batch(Instant::now());
        }
        let _ = self.queues.ready_sales.send(self.sale_id);
    }
}

#[cfg(test)]
mod tests {
    use doorbuster_domain::{
        amounts::Quantity,
        command::Participant,
        ids::{PersonId, ShopperId, VariantId},
    };

    use super::*;

    /// Each letter is a command: `r` a request, `p` a priority command, `x` an exclusive one. Its index is its timestamp.
    fn create_queue(letters: &str, now: Instant) -> SaleQueue {
        let participant = Participant { shopper_id: ShopperId(1), person_id: PersonId(1) };
        let request = ReservationRequest {
            participant,
            variant_id: VariantId(1),
            quantity: Quantity::ONE,
            idempotency_key: None,
        };
        let mut queue = SaleQueue::new(now);
        for (letter, index) in letters.chars().zip(0..) {
            let (commands, operation) = match letter {
                'r' => (&mut queue.requests, Operation::Apply(Command::Reserve(request))),
                'p' => (&mut queue.priority_commands, Operation::Apply(Command::Expire)),
                _ => (&mut queue.priority_commands, Operation::DeleteRehearsal),
            };
            let (timestamp, responder) = (Timestamp(index), oneshot::channel().0);
            commands.push_back(PendingCommand {
                operation,
                needs_admission: false,
                received_at: now,
                timestamp,
                responder,
            });
        }
        queue
    }

    fn take_batch(queue: &mut SaleQueue, cutoff: i64, now: Instant) -> Vec<i64> {
        let mut batch = Vec::new();
        queue.fill_batch(&mut batch, Timestamp(cutoff), now);
        batch.iter().map(|command| command.timestamp.0).collect()
    }

    #[test]
    fn priority_commands_go_first_and_an_exclusive_one_runs_alone() {
        let now = Instant::now();
        let mut queue = create_queue("rprxpr", now);
        assert_eq!(take_batch(&mut queue, 4, now), [1, 0, 2], "the request after the cutoff stays queued");
        assert_eq!(take_batch(&mut queue, 9, now), [3]);
        assert_eq!(take_batch(&mut queue, 9, now), [4, 5]);
    }

    #[test]
    fn requests_have_the_batches_to_themselves_for_a_bounded_time_after_a_mixed_one() {
        let start = Instant::now();
        let mut queue = create_queue("rppr", start);
        assert_eq!(take_batch(&mut queue, 1, start), [1, 0]);
        let end = start + Duration::from_secs(1);
        queue.finish_batch(end);
        assert_eq!(take_batch(&mut queue, 9, end), [3]);
        queue.finish_batch(end);
        assert!(!queue.has_runnable_commands(end));
        assert_eq!(take_batch(&mut queue, 9, end + MAX_PRIORITY_PAUSE), [2]);
    }
}
