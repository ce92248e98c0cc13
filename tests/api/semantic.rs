//! The `semantic` extractor: with the published model, and with made-up weights for what needs no
//! network.

use std::sync::Arc;

use axum::http::StatusCode;
use image::{Rgb, RgbImage, imageops};
use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Server, binary, ids, picture, png};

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

fn fresh() -> Arc<TempDir> {
    Arc::new(TempDir::new().unwrap())
}

#[tokio::test]
async fn picture_options_work_as_in_other_collections() {
    let model = made_up_model(1);
    let server = with_model(&model, fresh());
    let created = server.put("things", settings()).await.expect(201);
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
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (hub, body) =
            (format!("http://{}", listener.local_addr().unwrap()), bytes::Bytes::from(body));
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(async move || (status, body)))
                .into_future(),
        );
        let server = Server::with(&["--model-hub", &hub]);
        server.put("things", settings()).await.refused(503, cause);
        server.get("things").await.expect(404);
        assert_eq!(
            server.data.path().join("models/facebook/dinov2-small").read_dir().unwrap().count(),
            0
        );
    }
}

/// The pattern of `embeddings.py`.
fn pattern(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([x * y / 64, (x / 20 + y / 30) % 2 * 200, x + 2 * y].map(|v| v as u8))
    })
}

#[tokio::test]
#[ignore = "downloads facebook/dinov2-small"]
async fn the_published_model_agrees_with_transformers() {
    let server = Server::start();
    server
        .put("things", json!({"extractor": {"kind": "semantic", "version": 1}}))
        .await
        .expect(201);
    for line in include_str!("embeddings.ndjson").lines() {
        let (width, height, expected): (u32, u32, Vec<f64>) = serde_json::from_str(line).unwrap();
        let answer =
            server.post_file("things/extract", png(pattern(width, height))).await.expect(200);
        let vector: Vec<f64> = serde_json::from_value(answer["vector"].clone()).unwrap();
        assert_eq!(vector.len(), expected.len());
        let worst = vector.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(worst < 5e-4, "{width} × {height}: a number is off by {worst}");
    }
}
