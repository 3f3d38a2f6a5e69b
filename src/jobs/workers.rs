//! Registers the handler of every queued job, and starts a worker for each queue.

use std::sync::Arc;

use strum::IntoEnumIterator;

use crate::{
    app_state::AppState,
    infra::job_queue::{JobRegistry, QueueName, Worker},
};

/// A process without a mailer leaves the email queues to other processes.
pub fn start_workers(state: &'static AppState) {
    let (registry, runtimes) = (Arc::new(build_registry(state)), &state.runtimes);
    for queue in QueueName::iter().filter(|queue| state.mailer.is_configured() || !queue.requires_mailer()) {
        let worker = Worker::new(state.job_queue.clone(), registry.clone(), queue, runtimes.shutdown.clone());
        runtimes.tasks.spawn_on(worker.run(), &runtimes.background);
    }
}

fn build_registry(state: &'static AppState) -> JobRegistry {
    let mut registry = JobRegistry::default();
    registry.register(|job| state.mailer.send_sign_in_email(job));
    registry.register(|job| state.mailer.send_staff_email(job));
    registry.register(|job| state.notifier.handle_order_event(job));
    registry.register(|job| state.notifier.handle_sale_event(job));
    registry.register(|job| state.notifier.handle_alert(job));
    registry.register(|job| state.notifier.send_order_email(job));
    registry.register(|job| state.reminders.send_reminder(job));
    registry.register(|job| state.webhooks.deliver(job));
    registry.register(|job| state.payments.open_checkout(job));
    registry.register(|job| state.payments.check_payment(job));
    registry
}
