//! A private MySQL and Redis on loopback, for the demo, the tests and the benchmark.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, TcpListener, TcpStream},
    os::unix::{
        fs::{DirBuilderExt, MetadataExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

/// Runs its arguments as a command, and kills it when stdin closes, which happens however the parent process exits.
const WATCHDOG_SCRIPT: &str =
    r#"exec 3<&0; "$@" </dev/null & server=$!; (read -r _ <&3; kill "$server") & wait "$server"; kill $! 2>/dev/null"#;
/// MySQL deletes the temporary tables in `tmpdir` at startup, so servers must not share that directory.
const PRIVATE_TMPDIR_ARGUMENT: &str = "--tmpdir=.";
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A child server process. Dropping it stops the process and waits for its exit.
pub struct Daemon {
    watchdog: Child,
    pub port: u16,
}

impl Daemon {
    /// Returns once the program listens on `port`.
    pub fn start(program: &Path, arguments: &[String], directory: &Path, port: u16) -> Result<Self> {
        let log_path = directory.join("server.log");
        let log = File::options().create(true).append(true).open(&log_path)?;
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG_SCRIPT, "watchdog"])
            .arg(program)
            .args(arguments)
            .current_dir(directory)
            // A separate process group keeps Ctrl-C from stopping the server before the shop has committed its batches.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let (mut daemon, started) = (Self { watchdog, port }, Instant::now());
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            if daemon.watchdog.try_wait()?.is_some() || started.elapsed() > START_TIMEOUT {
                bail!("{} did not start; see {}", program.display(), log_path.display());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(daemon)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // `wait` closes the watchdog's stdin first, which stops the server.
        let _ = self.watchdog.wait();
    }
}

pub struct MySql {
    pub daemon: Daemon,
    password: String,
}

impl MySql {
    /// Stores its data in `directory`, at MySQL's default durability. `DOORBUSTER_MYSQLD` overrides the executable.
    pub fn start(directory: &Path) -> Result<Self> {
        Self::start_on(directory, free_port()?)
    }

    pub fn start_on(directory: &Path, port: u16) -> Result<Self> {
        let program = find_program("DOORBUSTER_MYSQLD", &["mysqld", "mariadbd"])?;
        let (directory, password) = create_private_directory(directory)?;
        let data_directory = directory.join("data");
        let mut arguments = vec!["--no-defaults".to_owned(), PRIVATE_TMPDIR_ARGUMENT.to_owned()];
        if fs::metadata(&directory)?.uid() == 0 {
            arguments.push("--user=root".to_owned());
        }
        if !data_directory.exists() {
            // Renamed once complete, so that an interrupted first start leaves no partial data directory.
            let staging_directory = directory.join("fresh");
            let _ = fs::remove_dir_all(&staging_directory);
            initialize_data_directory(&program, &arguments, &directory)?;
            fs::rename(staging_directory, &data_directory)?;
        }
        // A killed server leaves its PID in this file, and MySQL does not start if another process has reused that PID.
        let _ = fs::remove_file(data_directory.join("mysql.sock.lock"));
        let accounts_sql = format!(
            "CREATE USER IF NOT EXISTS shop@'127.0.0.1' IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO shop@'127.0.0.1';\n\
             DROP USER IF EXISTS root@'localhost', root@'127.0.0.1';\n\
             CREATE DATABASE IF NOT EXISTS doorbuster;\n"
        );
        fs::write(directory.join("accounts.sql"), accounts_sql)?;
        arguments.extend([
            format!("--datadir={}", data_directory.display()),
            format!("--init-file={}", directory.join("accounts.sql").display()),
            format!("--pid-file={}", directory.join("server.pid").display()),
            format!("--port={port}"),
        ]);
        // The socket path is relative to the data directory, because MySQL rejects a long path.
        let fixed_arguments = "--bind-address=127.0.0.1 --socket=mysql.sock --skip-name-resolve --loose-mysqlx=OFF --max-connections=1000 \
                     --performance-schema=OFF --innodb-buffer-pool-size=1G";
        arguments.extend(fixed_arguments.split_whitespace().map(str::to_owned));
        Ok(Self { daemon: Daemon::start(&program, &arguments, &directory, port)?, password })
    }

    pub fn url(&self, database: &str) -> String {
        format!("mysql://shop:{}@127.0.0.1:{}/{database}?ssl-mode=disabled", self.password, self.daemon.port)
    }
}

/// Creates the system tables in the subdirectory `fresh`.
fn initialize_data_directory(program: &Path, arguments: &[String], directory: &Path) -> Result<()> {
    let is_mariadb =
        String::from_utf8_lossy(&Command::new(program).arg("--version").output()?.stdout).contains("MariaDB");
    let mut installer;
    if is_mariadb {
        installer = Command::new(find_program("DOORBUSTER_MARIADB_INSTALL_DB", &["mariadb-install-db"])?);
        // This script splits paths at spaces. With `--user`, it also changes the owner of MariaDB's installed files.
        installer.current_dir(directory).args([
            "--no-defaults",
            "--skip-test-db",
            "--datadir=./fresh",
            PRIVATE_TMPDIR_ARGUMENT,
        ]);
    } else {
        installer = Command::new(program);
        installer.args(arguments).arg("--initialize-insecure").arg("--datadir").arg(directory.join("fresh"));
    }
    let output = installer.output()?;
    ensure!(
        output.status.success(),
        "{} could not initialize the data directory:\n{}",
        installer.get_program().display(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

pub struct Redis {
    pub daemon: Daemon,
    password: String,
}

impl Redis {
    /// Disables persistence, because the counters are restored from MySQL. `DOORBUSTER_REDIS_SERVER` overrides the executable.
    pub fn start(directory: &Path) -> Result<Self> {
        Self::start_on(directory, free_port()?, "")
    }

    pub fn start_on(directory: &Path, port: u16, extra_configuration: &str) -> Result<Self> {
        let program = Self::program()?;
        let (directory, password) = create_private_directory(directory)?;
        let configuration = format!(
            "bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\npidfile server.pid\n{extra_configuration}"
        );
        fs::write(directory.join("redis.conf"), configuration)?;
        Ok(Self { daemon: Daemon::start(&program, &["redis.conf".to_owned()], &directory, port)?, password })
    }

    pub fn program() -> Result<PathBuf> {
        find_program("DOORBUSTER_REDIS_SERVER", &["redis-server", "valkey-server"])
    }

    pub fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", self.password, self.daemon.port)
    }
}

/// Creates `directory` with mode 0700. Returns its absolute path and the random password stored in it.
pub fn create_private_directory(directory: &Path) -> Result<(PathBuf, String)> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
        .with_context(|| format!("cannot create {}", directory.display()))?;
    let password_path = directory.join("password");
    if !password_path.exists() {
        fs::write(&password_path, hex::encode(rand::random::<[u8; 12]>()))?;
    }
    Ok((directory.canonicalize()?, fs::read_to_string(password_path)?))
}

pub fn free_port() -> Result<u16> {
    // Below the ephemeral port range, where an outgoing connection could take the port before the server binds it.
    let mut ports = std::iter::repeat_with(|| rand::random_range(10_000..32_000)).take(1000);
    ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).context("no port is free on 127.0.0.1")
}

fn find_program(variable: &str, names: &[&str]) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os(variable) {
        return Ok(path.into());
    }
    // Servers are often installed in directories that are not on an unprivileged user's PATH.
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/usr/local/sbin";
    names.iter().find_map(|name| which::which_in(name, Some(&path), ".").ok()).with_context(|| {
        format!(
            "{} is not on PATH; install it, name it with {variable}, or use scripts/run, which installs it",
            names.join(" or ")
        )
    })
}
