//! A client that sends exactly the bytes it is given, when it is told to.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::harness::{Reply, Server};

pub struct Wire(BufReader<TcpStream>);

impl Wire {
    pub async fn open(server: &Server) -> Self {
        Self(BufReader::new(
            TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap(),
        ))
    }

    /// Connects and sends a request's head.
    pub async fn begin(server: &Server, call: &str, headers: &[&str]) -> Self {
        let mut wire = Self::open(server).await;
        wire.head(call, headers).await;
        wire
    }

    /// Begins a request, and returns once the server has asked for its body.
    pub async fn admitted(server: &Server, call: &str, headers: &[&str]) -> Self {
        let mut wire =
            Self::begin(server, call, &[headers, &["Expect: 100-continue"]].concat()).await;
        wire.reply().await.expect(100);
        wire
    }

    pub async fn head(&mut self, call: &str, headers: &[&str]) {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        self.send(format!("{call} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n")).await;
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// An empty chunk ends the body.
    pub async fn chunk(&mut self, bytes: &[u8]) {
        self.send([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()).await;
    }

    pub async fn reply(&mut self) -> Reply {
        let status =
            self.line().await.split(' ').nth(1).expect("the server hung up").parse().unwrap();
        let mut headers = HeaderMap::new();
        while let Some((name, value)) = self.line().await.split_once(": ") {
            headers.append(name.parse::<HeaderName>().unwrap(), value.trim().parse().unwrap());
        }
        let bytes = match headers.get("content-length") {
            Some(length) => self.exactly(length.to_str().unwrap().parse().unwrap()).await,
            None if headers.contains_key("transfer-encoding") => self.chunks().await,
            None => vec![],
        };
        Reply {
            status,
            headers,
            json: serde_json::from_slice(&bytes).unwrap_or_default(),
            bytes: bytes.into(),
        }
    }

    pub async fn closes_within(&mut self, seconds: u64) -> bool {
        tokio::time::timeout(Duration::from_secs(seconds), self.0.read_to_end(&mut vec![]))
            .await
            .is_ok()
    }

    async fn exactly(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).await.unwrap();
        bytes
    }

    async fn chunks(&mut self) -> Vec<u8> {
        let mut bytes = vec![];
        loop {
            let length = usize::from_str_radix(self.line().await.trim(), 16).unwrap();
            bytes.extend(self.exactly(length).await);
            self.line().await;
            if length == 0 {
                return bytes;
            }
        }
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        tokio::time::timeout(Duration::from_secs(90), self.0.read_line(&mut line))
            .await
            .unwrap()
            .unwrap();
        line
    }
}
