//! The `semantic` extractor: with the published model, and with made-up weights for what needs no
//! network.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use image::{Rgb, RgbImage, imageops};
use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Server, binary, ids, picture, png};

const DINOV2_BYTES: usize = 88_249_960;

fn settings() -> Value {
    json!({"extractor": {"kind": "semantic"}})
}

/// A folder with random weights in the model's shapes.
fn made_up_model(seed: u64) -> TempDir {
    let mut shapes = vec![
        ("embeddings.cls_token".to_owned(), vec![1, 1, 384]),
        ("embeddings.position_embeddings".to_owned(), vec![1, 1370, 384]),
    ];
    let mut layer = |name: String, shape: &[usize]| {
        shapes.extend([
            (format!("{name}.weight"), shape.to_vec()),
            (format!("{name}.bias"), vec![shape[0]]),
        ]);
    };
    layer("embeddings.patch_embeddings.projection".into(), &[384, 3, 14, 14]);
    layer("layernorm".into(), &[384]);
    for block in 0..12 {
        let at = |name| format!("encoder.layer.{block}.{name}");
        for name in ["attention.query", "attention.key", "attention.value", "output.dense"] {
            layer(format!("{}.{name}", at("attention")), &[384, 384]);
        }
        layer(at("norm1"), &[384]);
        layer(at("norm2"), &[384]);
        layer(at("mlp.fc1"), &[1536, 384]);
        layer(at("mlp.fc2"), &[384, 1536]);
    }
    shapes.extend(
        (0..24).map(|n| {
            (format!("encoder.layer.{}.layer_scale{}.lambda1", n / 2, n % 2 + 1), vec![384])
        }),
    );
    let mut random = fastrand::Rng::with_seed(seed);
    let numbers: Vec<u8> =
        (0..1536 * 384).flat_map(|_| (random.f32() * 0.2 - 0.1).to_le_bytes()).collect();
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let bytes = &numbers[..4 * shape.iter().product::<usize>()];
        (name, TensorView::new(Dtype::F32, shape, bytes).unwrap())
    });
    let folder = TempDir::new().unwrap();
    safetensors::serialize_to_file(tensors, None, &folder.path().join("model.safetensors"))
        .unwrap();
    folder
}

fn with_model(folder: &TempDir, data: Arc<TempDir>) -> Server {
    Server::launch(
        binary(),
        data,
        vec!["--model-dir".into(), folder.path().to_str().unwrap().into()],
    )
}

/// Serves a hub, and gives its URL.
async fn hub(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// A server that has no variables of Hugging Face's but these, and so knows no cache of its own.
fn with_variables(variables: &[(&str, &str)], args: &[&str], data: Arc<TempDir>) -> Server {
    let mut command = binary();
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("HF_")) {
        command.env_remove(name);
    }
    command.envs(variables.iter().copied());
    Server::launch(command, data, args.iter().map(|arg| arg.to_string()).collect())
}

async fn dinov2_status(server: &Server) -> Value {
    let status = server.get("/v1/models").await.expect(200)["models"][0].take();
    assert_eq!(status["name"], "facebook/dinov2-small");
    status
}

pub fn vector(answer: &Value) -> Vec<f64> {
    serde_json::from_value(answer["vector"].clone()).unwrap()
}

pub fn cosine(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn fresh() -> Arc<TempDir> {
    Arc::new(TempDir::new().unwrap())
}

#[tokio::test]
async fn picture_options_work_as_in_other_collections() {
    let model = made_up_model(1);
    let server = with_model(&model, fresh());
    let created = server.put("things", settings()).await.expect(201);
    assert_eq!(created["extractor"]["version"], 2);
    assert_eq!(created["space"], json!({"kind": "cosine", "dims": 768}));
    server.put("things", settings()).await.expect(200);
    server.put("things", created).await.expect(200);
    for (id, seed) in [("a", 0), ("b", 1), ("c", 2), ("twin", 2)] {
        let path = format!("things/items/{id}?metadata={}", json!({"seed": seed}));
        assert!(
            server.put_file(&path, png(picture(seed))).await.expect(201)["thumbnail"].is_string()
        );
    }
    for (width, height) in [(1, 1), (900, 2), (3, 500)] {
        server.post_file("things/extract", png(RgbImage::new(width, height))).await.expect(200);
    }

    let turned = png(imageops::rotate90(&picture(1)));
    let answer = server.post_file("things/search?orientations=all", turned).await.expect(200);
    assert_eq!((ids(&answer)[0], &answer["hits"][0]["distance"]), ("b", &json!(0.0)));
    let mut wide = RgbImage::new(320, 120);
    imageops::replace(&mut wide, &picture(0), 160, 0);
    let answer = server.post_file("things/search?crop=0.5,0,1,1", png(wide)).await.expect(200);
    assert_eq!((ids(&answer)[0], &answer["hits"][0]["distance"]), ("a", &json!(0.0)));
    let filtered =
        server.post("things/search", json!({"id": "a", "filter": {"seed": 2}})).await.expect(200);
    assert_eq!(ids(&filtered), ["c", "twin"]);
    let copies = server.post("things/duplicates", json!({"radius": 0})).await.expect(200);
    assert_eq!(copies["groups"][0]["ids"], json!(["c", "twin"]));
    server
        .post("things/search", json!({"id": "a", "aspect": "color"}))
        .await
        .refused(400, "color_texture");
}

#[tokio::test]
async fn vectors_of_two_models_never_meet() {
    let (first, second, none) = (made_up_model(1), made_up_model(2), TempDir::new().unwrap());
    let mut server = with_model(&first, fresh());
    let created = server.put("things", settings()).await.expect(201);
    let weights = created["extractor"]["weights"].as_str().unwrap();
    for id in 0..2 {
        server.put_file(&format!("things/items/{id}"), png(picture(id))).await.expect(201);
    }
    let snapshot = server.get("things/snapshot").await.bytes;
    server.kill();

    for (model, status, cause) in [(&second, 409, weights), (&none, 503, "--model-dir")] {
        let other = with_model(model, server.data.clone());
        assert_eq!(ids(&other.post("things/search", json!({"id": "0"})).await.expect(200)), ["1"]);
        other.put_file("things/items/2", png(picture(2))).await.refused(status, cause);
        other.post_file("things/search", png(picture(2))).await.refused(status, cause);
        other.put_file("restored/snapshot", snapshot.clone()).await.refused(status, cause);
        other.put("copy", created.clone()).await.refused(status, cause);
        assert_eq!(
            other.get("/v1/collections").await.expect(200)["collections"].as_array().unwrap().len(),
            1
        );
    }
    server.restart();
    server.put_file("restored/snapshot", snapshot).await.expect(201);
    assert_eq!(
        ids(&server.post_file("restored/search", png(picture(1))).await.expect(200)),
        ["1", "0"]
    );
}

#[tokio::test]
async fn a_failed_download_leaves_nothing_behind() {
    let other_weights = std::fs::read(made_up_model(1).path().join("model.safetensors")).unwrap();
    for (status, body, cause) in [
        (StatusCode::NOT_FOUND, vec![], "404"),
        (StatusCode::OK, b"<html>Sign in to use this network</html>".to_vec(), "not that model"),
        (StatusCode::OK, other_weights, "not the published one"),
    ] {
        let body = Bytes::from(body);
        let hub = hub(axum::Router::new().fallback(async move || (status, body))).await;
        let server = with_variables(&[], &["--model-hub", &hub], fresh());
        server.put("things", settings()).await.refused(503, cause);
        server.get("things").await.expect(404);
        let status = dinov2_status(&server).await;
        assert_eq!(status["state"], "failed");
        assert!(status["error"].as_str().unwrap().contains(cause));
        assert_eq!(
            server.data.path().join("models/facebook/dinov2-small").read_dir().unwrap().count(),
            0
        );
    }
}

#[tokio::test]
async fn a_slow_download_holds_only_its_own_collection() {
    let stalled = async || {
        let start = stream::iter([Ok::<_, std::io::Error>(vec![0; 1000])]);
        Body::from_stream(start.chain(stream::pending()))
    };
    let hub = hub(axum::Router::new().fallback(stalled)).await;
    let variables = [("HF_ENDPOINT", &*hub), ("HF_HUB_DOWNLOAD_TIMEOUT", "600")];
    let server = with_variables(&variables, &["--threads", "1"], fresh());
    assert_eq!(dinov2_status(&server).await["state"], "absent");

    let meanwhile = async {
        while dinov2_status(&server).await["done"] != 1000 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        server.put("photos", json!({})).await.expect(201);
        server.put_file("photos/items/a", png(picture(0))).await.expect(201);
        server.post_file("photos/search", png(picture(0))).await.expect(200);
    };
    tokio::select! {
        reply = server.put("things", settings()) => panic!("it did not wait: {reply:?}"),
        done = tokio::time::timeout(Duration::from_secs(120), meanwhile) => done.unwrap(),
    }
    let status = dinov2_status(&server).await;
    assert_eq!(status["state"], "fetching", "the download goes on without its caller");
    assert_eq!(status["total"], DINOV2_BYTES);
}

/// The published weights, by way of a server that keeps them in the cache of Hugging Face.
async fn published_weights() -> Bytes {
    let usual = || dirs::home_dir().unwrap().join(".cache/huggingface");
    let cache = std::env::var_os("HF_HOME").map_or_else(usual, Into::into).join("hub");
    let mut command = binary();
    command.env("HF_HUB_CACHE", &cache);
    Server::launch(command, fresh(), vec![]).put("things", settings()).await.expect(201);
    let snapshot =
        "models--facebook--dinov2-small/snapshots/ed25f3a31f01632728cabb09d1542f84ab7b0056";
    std::fs::read(cache.join(snapshot).join("model.safetensors")).unwrap().into()
}

#[tokio::test]
#[ignore = "downloads facebook/dinov2-small"]
async fn a_download_from_a_poor_hub_is_finished_and_kept() {
    let weights = published_weights().await;
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let busy_then_broken = async move |headers: HeaderMap| {
        assert_eq!(headers["authorization"], "Bearer hf_token");
        match counter.fetch_add(1, SeqCst) % 3 {
            0 => StatusCode::TOO_MANY_REQUESTS.into_response(),
            1 => {
                Body::from_stream(stream::iter([anyhow::Ok(weights.slice(..1000))])).into_response()
            }
            _ => {
                assert_eq!(headers["range"], "bytes=1000-");
                (StatusCode::PARTIAL_CONTENT, weights.slice(1000..)).into_response()
            }
        }
    };
    let hub = hub(axum::Router::new().fallback(busy_then_broken)).await;
    let mirror = [("HF_ENDPOINT", &*hub), ("HF_TOKEN", "hf_token")];
    let home = TempDir::new().unwrap();
    let shared = [mirror[0], mirror[1], ("HF_HOME", home.path().to_str().unwrap())];

    // It is kept in the data folder, or else in the cache, where another server finds it.
    let data = fresh();
    for (variables, data, expected_requests) in [
        (&mirror[..], data.clone(), 3),
        (&mirror, data, 3),
        (&shared, fresh(), 6),
        (&shared, fresh(), 6),
    ] {
        let server = with_variables(variables, &[], data);
        let status = server.put("things", settings()).await.status;
        assert!(matches!(status, 200 | 201), "{status}");
        assert_eq!(dinov2_status(&server).await["state"], "ready");
        assert_eq!(requests.load(SeqCst), expected_requests);
    }
}

/// The pattern of `embeddings.py`.
pub fn pattern(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([x * y / 64, (x / 20 + y / 30) % 2 * 200, x + 2 * y].map(|v| v as u8))
    })
}

#[tokio::test]
#[ignore = "downloads facebook/dinov2-small"]
async fn version_1_agrees_with_transformers() {
    let server = Server::start();
    server
        .put("things", json!({"extractor": {"kind": "semantic", "version": 1}}))
        .await
        .expect(201);
    for line in include_str!("embeddings.ndjson").lines() {
        let (width, height, expected): (u32, u32, Vec<f64>) = serde_json::from_str(line).unwrap();
        let answer =
            server.post_file("things/extract", png(pattern(width, height))).await.expect(200);
        let vector = vector(&answer);
        assert_eq!(vector.len(), expected.len());
        let worst = vector.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(worst < 5e-4, "{width} × {height}: a number is off by {worst}");
    }
}

#[tokio::test]
#[ignore = "downloads facebook/dinov2-small"]
async fn version_2_agrees_with_transformers_and_with_itself_on_every_cpu() {
    let expected: Vec<f64> = serde_json::from_str(include_str!("embedding-2.json")).unwrap();
    let mut vectors = vec![];
    for level in ["widest", "avx2", "baseline"] {
        let mut command = binary();
        command.env("LOOKALIKE_SIMD", level);
        let server = Server::launch(command, fresh(), vec![]);
        server.put("things", settings()).await.expect(201);
        let answer = server.post_file("things/extract", png(pattern(384, 256))).await.expect(200);
        let cosine = cosine(&vector(&answer), &expected);
        assert!(cosine > 0.995, "{level}: {cosine}");
        vectors.push(vector(&answer));
    }
    assert_eq!(vectors[0], vectors[1]);
}
