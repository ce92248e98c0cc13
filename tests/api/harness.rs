//! Starts the real binary on a free port, and calls it.

use std::io::{BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

pub use reqwest::Method;
use reqwest::RequestBuilder;
use serde_json::Value;
use tempfile::TempDir;

pub struct Server {
    pub url: String,
    pub process: Child,
    pub data: Arc<TempDir>,
    /// Everything it has logged.
    pub log: Arc<Mutex<String>>,
    args: Vec<String>,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub bytes: bytes::Bytes,
    /// `Null` unless the body is JSON.
    pub json: Value,
}

/// The binary, untouched by the caller's `LOOKALIKE_` variables other than the SIMD level.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lookalike"));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("LOOKALIKE_") && name != "LOOKALIKE_SIMD")
    {
        command.env_remove(name);
    }
    command
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(args: &[&str]) -> Self {
        Self::launch(
            binary(),
            Arc::new(TempDir::new().unwrap()),
            args.iter().map(|arg| arg.to_string()).collect(),
        )
    }

    pub fn launch(mut command: Command, data: Arc<TempDir>, args: Vec<String>) -> Self {
        command.args(["--listen", "127.0.0.1:0", "--data-dir"]).arg(data.path()).args(&args);
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let (stderr, log) =
            (BufReader::new(process.stderr.take().unwrap()), Arc::new(Mutex::new(String::new())));
        let (sender, urls) = mpsc::channel();
        let lines = log.clone();
        std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                lines.lock().unwrap().push_str(&format!("{line}\n"));
                if let Some((_, rest)) = line.split_once("listening on ") {
                    sender.send(rest.split([' ', '"']).next().unwrap().to_owned()).ok();
                }
            }
        });
        let url = urls
            .recv()
            .unwrap_or_else(|_| panic!("the server did not start:\n{}", log.lock().unwrap()));
        #[expect(deprecated, reason = "reqwest needs a provider even for plain HTTP")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, process, data, log, args, client }
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill().ok();
        self.process.wait().unwrap();
    }

    /// Kills it if it is running, and starts it again on the same data.
    pub fn restart(&mut self) {
        self.kill();
        *self = Self::launch(binary(), self.data.clone(), self.args.clone());
    }

    /// A path that does not start with `/` is below `/v1/collections/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let prefix = if path.starts_with('/') { "" } else { "/v1/collections/" };
        self.client.request(method, format!("{}{prefix}{path}", self.url))
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        send(self.request(Method::DELETE, path)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn put_file(&self, path: &str, file: impl Into<reqwest::Body>) -> Reply {
        send(self.request(Method::PUT, path).body(file)).await
    }

    pub async fn post_file(&self, path: &str, file: impl Into<reqwest::Body>) -> Reply {
        send(self.request(Method::POST, path).body(file)).await
    }

    /// Creates a collection, stores the items, and waits for its index.
    pub async fn fill(&self, collection: &str, settings: Value, items: &[Value]) {
        self.put(collection, settings).await.expect(201);
        let stored = self.post(&format!("{collection}/items"), items.into()).await.expect(200);
        assert_eq!(stored["stored"], items.len(), "{stored}");
        self.settle(collection).await;
    }

    /// Waits until no rebuild is running or due.
    pub async fn settle(&self, collection: &str) {
        let started = Instant::now();
        while self.get(collection).await.expect(200)["index"]["state"] != "ready" {
            assert!(started.elapsed() < Duration::from_secs(300), "the index never became ready");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log.lock().unwrap());
        }
    }
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let bytes = response.bytes().await.unwrap();
    Reply { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
}

impl Reply {
    /// The JSON, after checking the status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{:?}", self.bytes);
        self.json
    }

    /// Checks that it is a failure in the one shape, whose field or message mentions `cause`.
    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) {
        let error = self.expect(status);
        assert!(error["code"].is_string(), "{error}");
        let said = format!(
            "{} {}",
            error["field"].as_str().unwrap_or_default(),
            error["message"].as_str().unwrap()
        );
        assert!(said.contains(cause), "expected {cause:?} in {error}");
    }
}

/// The ids of an answer's hits.
pub fn ids(answer: &Value) -> Vec<&str> {
    answer["hits"].as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap()).collect()
}

/// Coloured discs on a gradient, different for each seed.
pub fn picture(seed: u64) -> image::RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut color = || [random.u8(..), random.u8(..), random.u8(..)];
    let (top, bottom, discs) = (color(), color(), [(); 6].map(|()| (color(), color())));
    image::RgbImage::from_fn(160, 120, |x, y| {
        let covers = |[cx, cy, r]: [u8; 3]| {
            (x as f32 - f32::from(cx) * 0.62).hypot(y as f32 - f32::from(cy) * 0.47)
                < 10.0 + f32::from(r) / 10.0
        };
        let sky = std::array::from_fn(|c| {
            ((u32::from(top[c]) * (120 - y) + u32::from(bottom[c]) * y) / 120) as u8
        });
        image::Rgb(discs.iter().find(|(place, _)| covers(*place)).map_or(sky, |(_, color)| *color))
    })
}

pub fn png(picture: impl Into<image::DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(vec![]);
    picture.into().write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// A path below the public test data, which lies beside the checkout.
pub fn shared_data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(path)
}
