//! More clients than the server has room for.

use std::time::Duration;

use serde_json::json;

use crate::harness::{Method, Reply, Server, ids};
use crate::wire::Wire;

const SEATS: usize = 4;
const JSON: &str = "Content-Type: application/json";
const UPLOAD: &str = "PUT /v1/collections/c/items/new";
const SEARCH: &str = "POST /v1/collections/c/search";

/// Its items make answers of megabytes.
async fn small_server() -> Server {
    let server = Server::with(&["--max-connections", &SEATS.to_string()]);
    let item =
        |n| json!({"id": format!("p{n}"), "vector": [n], "metadata": {"text": "x".repeat(60_000)}});
    let items: Vec<_> = (0..100).map(item).collect();
    server.fill("c", json!({"space": {"kind": "lp", "dims": 1, "p": 2}}), &items).await;
    server
}

/// Sends a request on a new connection.
async fn sent(server: &Server, call: &str, body: &str) -> Wire {
    let length = format!("Content-Length: {}", body.len());
    let mut wire = Wire::begin(server, call, &[JSON, &length]).await;
    wire.send(body).await;
    wire
}

async fn call(server: &Server, call: &str, body: &str) -> Reply {
    sent(server, call, body).await.reply().await
}

/// Uploads that have begun, and that hold every seat.
async fn stalled_uploads(server: &Server) -> Vec<Wire> {
    let mut wires = vec![];
    while wires.len() < SEATS {
        let headers = [JSON, "Content-Length: 14", "Expect: 100-continue"];
        let mut wire = Wire::begin(server, UPLOAD, &headers).await;
        // The connection that filled the collection keeps its seat for a moment.
        if wire.reply().await.status == 100 {
            wires.push(wire);
        } else {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
    wires
}

#[tokio::test]
async fn probes_and_small_searches_get_past_stalled_clients() {
    let server = small_server().await;
    let mut seated = stalled_uploads(&server).await;
    let mut crowd = vec![];
    for _ in 0..40 {
        crowd.push(Wire::open(&server).await);
        crowd.push(Wire::begin(&server, SEARCH, &[JSON, "Content-Length: 100"]).await);
        let mut half_a_head = Wire::open(&server).await;
        half_a_head.send("GET /rea").await;
        crowd.push(half_a_head);
    }
    crowd.push(sent(&server, SEARCH, r#"{"vector": [0], "k": 100}"#).await);

    call(&server, "GET /readyz", "").await.expect(200);
    let found = call(&server, SEARCH, r#"{"vector": [7], "k": 1}"#).await.expect(200);
    assert_eq!(ids(&found), ["p7"]);
    // The refusal reaches a client that sends its whole body before it reads.
    let refusal = call(&server, UPLOAD, &" ".repeat(8 << 20)).await;
    assert!(
        refusal.headers.contains_key("retry-after") && refusal.headers.contains_key("x-request-id")
    );
    refusal.refused(503, "all 4 connections");

    crowd[0].reply().await.refused(503, "all 4 connections");

    seated[0].send(r#"{"vector":[1]}"#).await;
    seated[0].reply().await.expect(201);
}

#[tokio::test]
async fn idle_connections_give_way_and_a_slow_reader_does_not() {
    let server = small_server().await;
    let search = server.request(Method::POST, "c/search").json(&json!({"vector": [0], "k": 100}));
    let unread = search.send().await.unwrap();
    let mut idle = vec![];
    for _ in 0..2 * SEATS {
        idle.push(Wire::open(&server).await);
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    let mut writers = vec![];
    for _ in 1..SEATS {
        let mut wire = sent(&server, UPLOAD, r#"{"vector":[1]}"#).await;
        assert!(matches!(wire.reply().await.status, 200 | 201));
        writers.push(wire);
    }
    assert!(idle[0].closes_within(10).await);
    assert_eq!(ids(&unread.json().await.unwrap()).len(), 100);
}
