//! Black-box tests: the real binary, on a real MySQL and Redis that the tests start.
//!
//! `DOORBUSTER_BIN` selects another build of the binary than the one that Cargo has just made.
#![cfg(test)]

mod access;
mod admin;
mod admission;
mod api;
mod batching;
mod clock;
mod commands;
mod compatibility;
mod faults;
mod operations;
mod outages;
mod pages;
mod payments;
mod sign_in;
mod spreadsheets;
mod stock;
mod support;
mod topologies;
mod waitlist;
mod write_path;
