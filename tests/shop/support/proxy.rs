//! A TCP proxy on loopback that injects network faults.

use std::sync::Arc;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    /// Closes every open connection and each new one.
    Down,
    /// Stops forwarding and keeps connections open.
    Stall,
    /// Drops the next message of a reservation transaction that contains this text, closes its connection, and becomes `Triggered`.
    DisconnectBefore(&'static str),
    /// Forwards that message, closes the connection before the response, and becomes `Triggered`.
    DisconnectAfter(&'static str),
    /// Drops that message and becomes `Stall`.
    StallAt(&'static str),
    Triggered,
    /// Existing connections stay open and never forward again. New connections work.
    Blackhole,
}

pub struct Proxy {
    pub port: u16,
    fault: Arc<watch::Sender<Fault>>,
}

impl Proxy {
    pub async fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy =
            Self { port: listener.local_addr().unwrap().port(), fault: Arc::new(watch::Sender::new(Fault::None)) };
        let fault = proxy.fault.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay_connection(client, server_port, fault.clone()));
            }
        });
        proxy
    }

    pub fn set(&self, fault: Fault) {
        self.fault.send_replace(fault);
    }

    pub fn get_fault(&self) -> Fault {
        *self.fault.borrow()
    }
}

async fn relay_connection(
    mut client: TcpStream,
    server_port: u16,
    fault: Arc<watch::Sender<Fault>>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut changes, mut request_buffer, mut response_buffer) =
        (fault.subscribe(), vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mut is_reservation, is_preexisting) = (false, *changes.borrow() != Fault::Blackhole);
    loop {
        let current_fault = *changes.borrow_and_update();
        if current_fault == Fault::Down {
            return Ok(());
        }
        if current_fault == Fault::Blackhole && is_preexisting {
            return std::future::pending().await;
        }
        tokio::select! {
            biased;
            _ = changes.changed() => {}
            read = client.read(&mut request_buffer), if current_fault != Fault::Stall => {
                let message = &request_buffer[..read?];
                let text = String::from_utf8_lossy(message);
                // Jobs also commit, so only transactions that lock a sale match.
                is_reservation = if text.contains("BEGIN") { text.contains("FROM sales") } else { is_reservation };
                let matches_pattern = |pattern: &str| is_reservation && text.contains(pattern);
                match current_fault {
                    _ if message.is_empty() => return Ok(()),
                    Fault::DisconnectBefore(pattern) if matches_pattern(pattern) => {
                        fault.send_replace(Fault::Triggered);
                        return Ok(());
                    }
                    Fault::DisconnectAfter(pattern) if matches_pattern(pattern) => {
                        server.write_all(message).await?;
                        fault.send_replace(Fault::Triggered);
                        drop(client);
                        // The server connection stays open until the server has executed the message.
                        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), server.read_to_end(&mut response_buffer)).await;
                        return Ok(());
                    }
                    Fault::StallAt(pattern) if matches_pattern(pattern) => _ = fault.send_replace(Fault::Stall),
                    _ => server.write_all(message).await?,
                }
            }
            read = server.read(&mut response_buffer), if current_fault != Fault::Stall => match read? {
                0 => return Ok(()),
                length => client.write_all(&response_buffer[..length]).await?,
            },
        }
    }
}
