mod hosting;
mod reports;
mod risk_signals;
mod team;
mod webhooks;
