//! Filters and metadata. Bodies are written as text, since a parsed tree would round their numbers.

use serde_json::json;

use crate::harness::{Method, Reply, Server, ids, send};
use crate::items::{line, point};

async fn call(server: &Server, method: Method, path: &str, body: String) -> Reply {
    send(server.request(method, path).header("content-type", "application/json").body(body)).await
}

/// A collection `c` whose items `0`, `1` and so on lie in that order, and have this metadata.
async fn server_with(metadata: &[impl AsRef<str>]) -> Server {
    let server = Server::start();
    server.put("c", line()).await.expect(201);
    let item = |(id, metadata): (usize, &str)| {
        format!(r#"{{"id":"{id}","signature":{},"metadata":{metadata}}}"#, point(id as f64))
    };
    let items: Vec<String> = metadata.iter().map(AsRef::as_ref).enumerate().map(item).collect();
    let stored = call(&server, Method::POST, "c/items", format!("[{}]", items.join(","))).await;
    assert_eq!(stored.expect(200)["stored"], items.len());
    server
}

/// The ids that a search with these options finds, joined by spaces.
async fn found(server: &Server, options: &str) -> String {
    let query = format!(r#"{{"signature":{},{options}}}"#, point(0.0));
    ids(&call(server, Method::POST, "c/search", query).await.expect(200)).join(" ")
}

async fn passing(server: &Server, filter: &str) -> String {
    found(server, &format!(r#""filter":{filter}"#)).await
}

async fn delete(server: &Server, filter: &str) -> Reply {
    call(server, Method::POST, "c/items/delete", format!(r#"{{"filter":{filter}}}"#)).await
}

#[tokio::test]
async fn an_operator_without_its_dollar_deletes_nothing() {
    let server = server_with(&[r#"{"year":2022}"#, r#"{"year":{"gte":2021}}"#]).await;
    delete(&server, r#"{"year":{"gte":2021}}"#).await.refused(400, "$gte");
    delete(&server, r#"{"$not":{"year":{"gte":2021}}}"#).await.refused(400, "$gte");
    assert_eq!(passing(&server, r#"{"year":{"$gte":2021}}"#).await, "0");
    assert_eq!(passing(&server, r#"{"year":{"$eq":{"gte":2021}}}"#).await, "1");
}

#[tokio::test]
async fn long_numbers_are_told_apart() {
    let server = server_with(&[
        r#"{"serial":12345678901234567890123}"#,
        r#"{"serial":12345678901234567890124}"#,
        r#"{"serial":1.2345678901234567890124e22}"#,
    ])
    .await;
    assert_eq!(found(&server, r#""group_by":"serial""#).await, "0 1");
    let deleted = delete(&server, r#"{"serial":12345678901234567890123}"#).await.expect(200);
    assert_eq!(deleted["deleted"], 1);
    assert_eq!(passing(&server, "{}").await, "1 2");
}

#[tokio::test]
async fn a_patch_keeps_the_text_of_other_values() {
    let mut server = server_with(&[r#"{"sku": 12345678901234567890123, "price": 19.90}"#]).await;
    let patch = r#"{"metadata":{"cost": 7.50}}"#.into();
    call(&server, Method::PATCH, "c/items/0", patch).await.expect(200);
    server.restart();
    let item = String::from_utf8(server.get("c/items/0").await.bytes.into()).unwrap();
    let expected = r#"{"sku": 12345678901234567890123, "price": 19.90,"cost": 7.50}"#;
    assert!(item.contains(expected), "{item}");
}

#[tokio::test]
async fn times_compare_as_instants() {
    let server = server_with(&[
        r#"{"at":"2024-05-01T23:30:00-05:00"}"#,
        r#"{"at":"2024-05-02T00:00:00.500Z"}"#,
        r#"{"at":"2024-05-02T08:00:00+09:00"}"#,
    ])
    .await;
    assert_eq!(passing(&server, r#"{"at":{"$gte":"2024-05-02T00:00:00Z"}}"#).await, "0 1");
    assert_eq!(passing(&server, r#"{"at":{"$in":["2024-05-01T23:00:00Z"]}}"#).await, "2");
}

#[tokio::test]
async fn text_and_ids_can_be_matched() {
    let server = server_with(&[r#"{"title":"Été"}"#, r#"{"title":["x","un été"]}"#, "{}"]).await;
    assert_eq!(passing(&server, r#"{"title":{"$contains":"ÉTÉ"}}"#).await, "0 1");
    assert_eq!(passing(&server, r#"{"title":{"$prefix":"un "}}"#).await, "1");
    assert_eq!(passing(&server, r#"{"$id":{"$nin":["0",1]}}"#).await, "2");
}

#[tokio::test]
async fn whole_numbers_may_have_a_fraction_of_zero() {
    let server = server_with(&["{}"; 4]).await;
    assert_eq!(found(&server, r#""k":2.0,"offset":1e0"#).await, "1 2");
    let query = json!({"signature": point(0.0), "k": 2.5});
    server.post("c/search", query).await.refused(400, "k");
    let settings = json!({"space": {"kind": "sqfd", "dims": 2.0}});
    server.put("other", settings).await.expect(201);
    assert_eq!(server.get("other").await.expect(200)["space"]["dims"], 2);
}

#[tokio::test]
async fn many_fields_can_be_filtered_on_in_turn() {
    const FIELDS: usize = 200;
    let metadata = |item: usize| {
        let member = |field| format!(r#""f{field}":{}"#, (item + field) % FIELDS);
        format!("{{{}}}", (0..FIELDS).map(member).collect::<Vec<_>>().join(","))
    };
    let server = server_with(&(0..FIELDS).map(metadata).collect::<Vec<_>>()).await;
    for field in 0..FIELDS {
        let item = (FIELDS - field) % FIELDS;
        assert_eq!(passing(&server, &format!(r#"{{"f{field}":0}}"#)).await, item.to_string());
    }
}
