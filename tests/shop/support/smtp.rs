//! An SMTP server on loopback that stores the emails that it receives.

use std::{
    io::{BufRead, BufReader},
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use mail_parser::MessageParser;
use mailin::{Action, Handler, Response, SessionBuilder, response::OK};
use parking_lot::Mutex;

use super::wait_for;

#[derive(Clone, Debug)]
pub struct Email {
    pub to: String,
    pub subject: String,
    pub text: String,
    pub html: String,
}

impl Email {
    /// Returns the path and query of the last URL in the text body.
    pub fn get_last_link(&self) -> String {
        let link =
            url::Url::parse(self.text.split_whitespace().rfind(|word| word.starts_with("http")).unwrap()).unwrap();
        link[url::Position::BeforePath..].to_owned()
    }
}

#[derive(Clone)]
pub struct Smtp {
    pub port: u16,
    received: Arc<Mutex<Vec<Email>>>,
}

impl Smtp {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let smtp = Self { port: listener.local_addr().unwrap().port(), received: Arc::default() };
        let received = smtp.received.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let inbox = Inbox { received: received.clone(), to: String::new(), data: Vec::new() };
                std::thread::spawn(move || serve_connection(stream, inbox));
            }
        });
        smtp
    }

    pub fn list_emails(&self) -> Vec<Email> {
        self.received.lock().clone()
    }

    pub fn clear_emails(&self) {
        self.received.lock().clear();
    }

    /// Waits for an email to `to` whose subject contains `subject`, and removes it.
    pub async fn take_email(&self, to: &str, subject: &str) -> Email {
        wait_for(&format!("an email to {to} with subject {subject:?}"), async || {
            let mut received = self.received.lock();
            received
                .iter()
                .position(|email| email.to == to && email.subject.contains(subject))
                .map(|index| received.remove(index))
        })
        .await
    }
}

fn serve_connection(mut stream: TcpStream, inbox: Inbox) -> std::io::Result<()> {
    let mut session = SessionBuilder::new("localhost").build(stream.peer_addr()?.ip(), inbox);
    let (mut reader, mut line) = (BufReader::new(stream.try_clone()?), Vec::new());
    session.greeting().write_to(&mut stream)?;
    while reader.read_until(b'\n', &mut line)? > 0 {
        let response = session.process(&std::mem::take(&mut line));
        if response.action != Action::NoReply {
            std::io::Write::write_all(&mut stream, &response.buffer()?)?;
        }
        if response.action == Action::Close {
            break;
        }
    }
    Ok(())
}

struct Inbox {
    received: Arc<Mutex<Vec<Email>>>,
    to: String,
    data: Vec<u8>,
}

impl Handler for Inbox {
    fn rcpt(&mut self, to: &str) -> Response {
        self.to = to.to_owned();
        if to.starts_with("nobody") { mailin::response::NO_MAILBOX } else { OK }
    }

    fn data(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.data.extend(bytes);
        Ok(())
    }

    fn data_end(&mut self) -> Response {
        let data = std::mem::take(&mut self.data);
        let message = MessageParser::default().parse(&data).unwrap();
        self.received.lock().push(Email {
            to: self.to.clone(),
            subject: message.subject().unwrap().to_owned(),
            text: message.body_text(0).unwrap().into_owned(),
            html: message.body_html(0).unwrap().into_owned(),
        });
        OK
    }
}
