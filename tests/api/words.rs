//! Searching by words, with the published SigLIP. `benches/models/fixtures.py` writes the vectors
//! that are expected.

use serde_json::{Value, json};

use crate::harness::{Server, ids, png};
use crate::semantic::{cosine, pattern, vector};

/// Running the network on bytes costs less than this.
const LEAST_COSINE: f64 = 0.995;

fn siglip() -> Value {
    json!({"extractor": {"kind": "siglip"}})
}

async fn add_samples(server: &Server, collection: &str) {
    for id in ["desert-1", "forest-1", "night-1", "sea-1"] {
        let file = std::fs::read(format!("{}/samples/{id}.jpg", env!("CARGO_MANIFEST_DIR")));
        server.put_file(&format!("{collection}/items/{id}"), file.unwrap()).await.expect(201);
    }
}

#[tokio::test]
#[ignore = "downloads google/siglip-base-patch16-224"]
async fn vectors_agree_with_transformers() {
    let server = Server::start();
    server.put("things", siglip()).await.expect(201);
    for line in include_str!("siglip-pictures.ndjson").lines() {
        let (width, height, expected): (u32, u32, Vec<f64>) = serde_json::from_str(line).unwrap();
        let file = png(pattern(width, height));
        let answer = server.post_file("things/extract", file.clone()).await.expect(200);
        let cosine = cosine(&vector(&answer), &expected);
        assert!(cosine > LEAST_COSINE, "{width} × {height}: {cosine}");

        server.put_file(&format!("things/items/{width}"), file.clone()).await.expect(201);
        let answer = server.post_file("things/search", file).await.expect(200);
        assert_eq!(answer["hits"][0]["distance"], 0.0, "{width} × {height} is stored otherwise");
    }
    for line in include_str!("siglip-texts.ndjson").lines() {
        let (text, expected): (String, Vec<f64>) = serde_json::from_str(line).unwrap();
        let answer = server.post("things/extract", json!({"text": text})).await.expect(200);
        let cosine = cosine(&vector(&answer), &expected);
        assert!(cosine > LEAST_COSINE, "{text}: {cosine}");
    }
}

#[tokio::test]
#[ignore = "downloads google/siglip-base-patch16-224"]
async fn words_find_pictures_alone_and_in_a_blend() {
    let mut server = Server::start();
    server.put("scenes", json!({"descriptors": {"words": siglip()}})).await.expect(201);
    add_samples(&server, "scenes").await;
    server.restart();

    for (text, id) in [("green trees", "forest-1"), ("The moon and stars!", "night-1")] {
        let answer = server.post("scenes/search", json!({"text": text})).await.expect(200);
        assert_eq!(ids(&answer)[0], id);
    }
    let blend = json!({"blend": [
        {"id": "desert-1", "using": "words"},
        {"text": "green trees", "weight": 10},
    ]});
    assert_eq!(ids(&server.post("scenes/search", blend).await.expect(200))[0], "forest-1");

    let search = |text: String| server.post("scenes/search", json!({"text": text}));
    search("dog ".repeat(63)).await.expect(200);
    search("dog ".repeat(64)).await.refused(400, "64 tokens");
    search("dog ".repeat(100_000)).await.refused(400, "too long");
    for nothing in ["", " \n", "?!", "\u{200b}"] {
        search(nothing.into()).await.refused(400, "empty");
    }
}

#[tokio::test]
async fn a_folder_without_the_model_says_what_it_lacks() {
    let folder = tempfile::TempDir::new().unwrap();
    let server = Server::with(&["--model-dir", folder.path().to_str().unwrap()]);
    server.put("things", siglip()).await.refused(503, "model.safetensors and tokenizer.json");
    server.get("things").await.expect(404);
}
