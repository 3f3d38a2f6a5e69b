//! Infrastructure that knows nothing of sales: MySQL, Redis, the job queue, caching, batching and configuration.

pub mod activity_log;
pub mod batcher;
pub mod cache;
pub mod config;
pub mod database;
pub mod error;
pub mod input_parsing;
pub mod job_queue;
pub mod redis;
pub mod runtime;
pub mod secret;
pub mod shop_settings;
