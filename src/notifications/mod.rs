//! Outgoing messages: email to shoppers and staff, and webhooks to the merchant's systems. All are sent by jobs.

mod mailer;
mod notifier;
mod reminders;
mod webhooks;

pub use self::{
    mailer::{Mailer, StaffEmailJob},
    notifier::{Notifier, OrderEmailJob},
    reminders::{REMINDER_LEAD_SECONDS, ReminderJob, Reminders},
    webhooks::Webhooks,
};
