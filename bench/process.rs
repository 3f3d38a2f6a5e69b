//! A server process under test, and its resident memory according to /proc.

use std::{fs, path::Path, pin::pin, time::Duration};

use anyhow::{Context, Result};
use doorbuster::local_servers::Daemon;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

/// The process is stopped when this is dropped.
pub struct Process {
    daemon: Daemon,
    pub pid: u32,
}

impl Process {
    pub fn start(program: &Path, arguments: &[&str], directory: &Path, port: u16) -> Result<Self> {
        let program = program.canonicalize().with_context(|| format!("cannot find {}", program.display()))?;
        let launcher = ["-c", r#"echo $$ > process.pid; exec "$@""#, "launcher", &program.to_string_lossy()];
        let arguments: Vec<String> = launcher.iter().chain(arguments).map(|argument| (*argument).to_owned()).collect();
        let daemon = Daemon::start(Path::new("sh"), &arguments, directory, port)?;
        Ok(Self { daemon, pid: fs::read_to_string(directory.join("process.pid"))?.trim().parse()? })
    }

    pub fn get_port(&self) -> u16 {
        self.daemon.port
    }

    /// Returns the resident set size of the process and its children.
    pub fn read_memory_mb(&self) -> Result<f64> {
        sum_resident_mb(&self.list_pids()?)
    }

    /// Returns the output of `future` and the highest memory sample taken while it ran.
    pub async fn track_peak_memory_mb<T>(&self, future: impl Future<Output = Result<T>>) -> Result<(T, f64)> {
        let (pids, mut future, mut peak_mb) = (self.list_pids()?, pin!(future), 0.0_f64);
        loop {
            let completion = tokio::time::timeout(SAMPLE_INTERVAL, &mut future).await;
            peak_mb = peak_mb.max(sum_resident_mb(&pids)?);
            if let Ok(output) = completion {
                return Ok((output?, peak_mb));
            }
        }
    }

    /// Lists this process and its direct children.
    fn list_pids(&self) -> Result<Vec<u32>> {
        let all_pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        Ok(all_pids.filter(|pid| *pid == self.pid || read_status_field(*pid, "PPid:") == Some(self.pid)).collect())
    }
}

fn sum_resident_mb(pids: &[u32]) -> Result<f64> {
    let kibibytes: Option<u32> = pids.iter().map(|pid| read_status_field(*pid, "VmRSS:")).sum();
    let kibibytes =
        kibibytes.filter(|sum| *sum > 0).with_context(|| format!("the server has exited, pids={pids:?}"))?;
    Ok(f64::from(kibibytes) * 1024.0 / 1e6)
}

fn read_status_field(pid: u32, field: &str) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()
}
