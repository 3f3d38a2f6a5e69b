use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// This thread runs the write path's calls to MySQL and Redis, and the short periodic jobs. HTTP has its own threads.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    doorbuster::cli::Cli::parse().run().await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
