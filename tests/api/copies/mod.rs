//! Copies, edits and lookalikes, told apart by the real server.

mod drawings;
mod kinds;
mod routes;

use serde_json::{Value, json};

use crate::harness::Server;

/// A server whose collection `c` holds these files.
async fn server_with(files: impl IntoIterator<Item = (impl AsRef<str>, Vec<u8>)>) -> Server {
    let server = Server::start();
    for (id, file) in files {
        server.put_file(&format!("c/items/{}", id.as_ref()), file).await.expect(201);
    }
    server
}

async fn duplicates(server: &Server, request: Value) -> Value {
    server.post("c/duplicates", request).await.expect(200)
}

/// The ids of each group.
fn groups(answer: &Value) -> Value {
    answer["groups"].as_array().unwrap().iter().map(|group| group["ids"].clone()).collect()
}

/// How two stored items match.
async fn level(server: &Server, a: &str, b: &str) -> Value {
    let sides = json!({"a": {"id": a}, "b": {"id": b}});
    server.post("c/compare", sides).await.expect(200)["match"].take()
}
