mod batches;
mod payments;
mod store;
