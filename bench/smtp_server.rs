//! An SMTP server on loopback that counts emails and can extract sign-in codes from them.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use mail_parser::MessageParser;
use mailin::{Action, Handler, Response, SessionBuilder, response::OK};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

const CODE_DIGITS: usize = 8;
const CODE_TIMEOUT: Duration = Duration::from_secs(60);

pub struct SmtpServer {
    pub url: String,
    email_count: Arc<AtomicUsize>,
}

pub struct SignInCodes(UnboundedReceiver<String>);

impl SmtpServer {
    /// Starts a server that discards emails without parsing them.
    pub fn start() -> Result<Self> {
        Self::spawn_listener(None)
    }

    pub fn start_with_code_extraction() -> Result<(Self, SignInCodes)> {
        let (sender, receiver) = unbounded_channel();
        Ok((Self::spawn_listener(Some(sender))?, SignInCodes(receiver)))
    }

    pub fn count_emails(&self) -> usize {
        self.email_count.load(Ordering::Relaxed)
    }

    fn spawn_listener(code_sender: Option<UnboundedSender<String>>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server = Self { url: format!("smtp://{}", listener.local_addr()?), email_count: Arc::default() };
        let handler = EmailHandler { code_sender, email_count: server.email_count.clone(), message: Vec::new() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let handler = handler.clone();
                std::thread::spawn(move || serve_connection(stream, handler));
            }
        });
        Ok(server)
    }
}

impl SignInCodes {
    pub async fn receive_code(&mut self) -> Result<String> {
        let code = tokio::time::timeout(CODE_TIMEOUT, self.0.recv()).await.ok().flatten();
        code.with_context(|| format!("no sign-in code arrived within {CODE_TIMEOUT:?}"))
    }
}

fn serve_connection(mut stream: TcpStream, handler: EmailHandler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut session = SessionBuilder::new("localhost").build(stream.peer_addr()?.ip(), handler);
    let (mut reader, mut line) = (BufReader::new(stream.try_clone()?), Vec::new());
    stream.write_all(&session.greeting().buffer()?)?;
    while reader.read_until(b'\n', &mut line)? > 0 {
        let response = session.process(&line);
        line.clear();
        if response.action != Action::NoReply {
            stream.write_all(&response.buffer()?)?;
        }
    }
    Ok(())
}

#[derive(Clone)]
struct EmailHandler {
    code_sender: Option<UnboundedSender<String>>,
    email_count: Arc<AtomicUsize>,
    message: Vec<u8>,
}

impl Handler for EmailHandler {
    fn data(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.message.write_all(bytes)
    }

    fn data_end(&mut self) -> Response {
        self.email_count.fetch_add(1, Ordering::Relaxed);
        if let Some(sender) = &self.code_sender
            && let Some(code) = extract_sign_in_code(&self.message)
        {
            let _ = sender.send(code);
        }
        self.message.clear();
        OK
    }
}

fn extract_sign_in_code(raw_message: &[u8]) -> Option<String> {
    let message = MessageParser::default().parse(raw_message)?;
    let subject = message.subject()?;
    let digits: String = subject.chars().filter(char::is_ascii_digit).collect();
    (digits.len() == CODE_DIGITS && subject.contains("code")).then_some(digits)
}
