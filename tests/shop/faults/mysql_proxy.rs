//! A proxy between one process and MySQL. It parses packets, so it can inject a fault at a given step of a transaction.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// Rewrites a statement. The second argument is whether its transaction has written orders.
pub type SqlRewrite = fn(&str, bool) -> String;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Lock,
    Write,
    /// The commit of a transaction that has written orders.
    Commit,
}

#[derive(Clone, Copy, Debug)]
pub enum NetworkFault {
    /// Delays the packet long enough for a signal to arrive first.
    Delay,
    DisconnectBefore,
    /// MySQL executes the statement, and the connection closes before the response.
    DisconnectAfter,
}

type PendingFault = watch::Sender<Option<(Step, NetworkFault)>>;

pub struct MySqlProxy {
    pub port: u16,
    pending_fault: Arc<PendingFault>,
}

impl MySqlProxy {
    pub async fn start(mysql_port: u16, rewrite: Option<SqlRewrite>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), pending_fault: Arc::default() };
        let pending_fault = proxy.pending_fault.clone();
        tokio::spawn(async move {
            while let Ok((process, _)) = listener.accept().await {
                tokio::spawn(relay_connection(process, mysql_port, pending_fault.clone(), rewrite));
            }
        });
        proxy
    }

    /// Returns when `network_fault` has been injected at the next `step`.
    pub async fn inject(&self, step: Step, network_fault: NetworkFault) {
        self.pending_fault.send_replace(Some((step, network_fault)));
        let mut changes = self.pending_fault.subscribe();
        let triggered = tokio::time::timeout(super::RUN_TIMEOUT, changes.wait_for(Option::is_none)).await;
        assert!(triggered.is_ok(), "the process never reached {step:?}");
    }
}

async fn relay_connection(
    process: TcpStream,
    mysql_port: u16,
    pending_fault: Arc<PendingFault>,
    rewrite: Option<SqlRewrite>,
) -> io::Result<()> {
    let mysql = TcpStream::connect(("127.0.0.1", mysql_port)).await?;
    process.set_nodelay(true)?;
    mysql.set_nodelay(true)?;
    let ((from_process, mut to_process), (mut from_mysql, mut to_mysql)) = (process.into_split(), mysql.into_split());
    let forward_requests = async {
        let (mut from_process, mut has_written) = (BufReader::new(from_process), false);
        loop {
            let header = from_process.read_u32_le().await?;
            let mut body = vec![0; (header & 0xff_ffff) as usize];
            from_process.read_exact(&mut body).await?;
            let text = str::from_utf8(&body).unwrap_or_default();
            let writes = text.contains("INSERT INTO orders") || text.contains("UPDATE orders");
            has_written = writes || (has_written && !text.contains("BEGIN") && !text.contains("ROLLBACK"));
            let is_at = |step: Step| match step {
                Step::Lock => text.contains("FOR UPDATE") || text.contains("stamp IN"),
                Step::Write => writes,
                Step::Commit => has_written && text.contains("COMMIT"),
            };
            let mut network_fault = None;
            pending_fault.send_if_modified(|pending| {
                network_fault = pending.take_if(|(step, _)| is_at(*step)).map(|(_, network_fault)| network_fault);
                network_fault.is_some()
            });
            if let Some(rewrite) = rewrite.filter(|_| !text.is_empty()) {
                body = rewrite(text, has_written).into_bytes();
            }
            let packet = [&(header & 0xff00_0000 | body.len() as u32).to_le_bytes(), body.as_slice()].concat();
            match network_fault {
                Some(NetworkFault::DisconnectBefore) => return io::Result::Ok(None),
                Some(NetworkFault::DisconnectAfter) => return Ok(Some(packet)),
                Some(NetworkFault::Delay) => tokio::time::sleep(Duration::from_millis(50)).await,
                None => {}
            }
            to_mysql.write_all(&packet).await?;
        }
    };
    let last_packet = tokio::select! {
        last_packet = forward_requests => last_packet?,
        _ = tokio::io::copy(&mut from_mysql, &mut to_process) => None,
    };
    if let Some(packet) = last_packet {
        to_mysql.write_all(&packet).await?;
        from_mysql.read_u8().await?;
    }
    Ok(())
}
