//! `match`, `against`, `distinct` and `unless_duplicate` in each route.

use image::imageops;
use serde_json::{Value, json};

use super::drawings::*;
use super::{duplicates, groups, level, server_with};
use crate::harness::{Method, Server, ids, png, send};

/// An original, the same file, a copy, an edit and another picture.
async fn family() -> Server {
    let photo = photograph(1);
    server_with([
        ("original", jpeg(&photo, 90)),
        ("same", jpeg(&photo, 90)),
        ("small", jpeg(&imageops::rotate90(&scaled(&photo, 60)), 80)),
        ("meme", jpeg(&captioned(&photo, "ONE DOES NOT"), 85)),
        ("other", jpeg(&photograph(2), 90)),
    ])
    .await
}

/// Each hit's level, by id.
fn levels(answer: &Value) -> Value {
    let hits = answer["hits"].as_array().unwrap().iter();
    hits.map(|hit| (hit["id"].as_str().unwrap(), hit["match"].clone())).collect()
}

async fn export(server: &Server) -> Vec<Value> {
    let text = String::from_utf8(server.get("c/export").await.bytes.into()).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn server_of(items: &[Value]) -> Server {
    let server = Server::start();
    server.fill("c", json!({}), items).await;
    server
}

#[tokio::test]
async fn a_level_includes_the_stricter_ones() {
    let server = family().await;
    let by_level = [
        ("identical", json!({"same": "identical"})),
        ("copy", json!({"same": "identical", "small": "copy"})),
        ("edited", json!({"same": "identical", "small": "copy", "meme": "edited"})),
    ];
    for (level, expected) in by_level {
        let hits =
            server.post("c/search", json!({"id": "original", "match": level})).await.expect(200);
        assert_eq!(levels(&hits), expected);
        let answer = duplicates(&server, json!({"match": level})).await;
        let pairs = answer["groups"][0]["pairs"].as_array().unwrap().iter();
        let found: Value =
            pairs.map(|pair| (pair["b"].as_str().unwrap(), pair["match"].clone())).collect();
        assert_eq!(found, expected);
        assert_eq!(answer["match"], level);
    }
    let near = duplicates(&server, json!({"radius": 0})).await;
    assert_eq!(near["match"], "similar");
    assert_eq!(
        near["groups"][0]["pairs"],
        json!([{"a": "original", "b": "same", "distance": 0.0, "match": "identical"}])
    );
    let all = json!({"id": "original", "match": "similar", "radius": 10});
    assert_eq!(levels(&server.post("c/search", all).await.expect(200))["other"], "similar");
    let first =
        json!({"id": "original", "match": "edited", "k": 1, "filter": {"$id": {"$ne": "same"}}});
    assert_eq!(ids(&server.post("c/search", first).await.expect(200)).len(), 1);
}

#[tokio::test]
async fn a_smaller_page_finds_its_original_alone() {
    let server = server_with((0..20).map(|seed| (seed.to_string(), png(page(seed))))).await;
    let search = async |seed| {
        server
            .post_file("c/search?match=copy", jpeg(&scaled(&page(seed), 60), 80))
            .await
            .expect(200)
    };
    for seed in [0, 7, 19] {
        assert_eq!(levels(&search(seed).await), json!({seed.to_string(): "copy"}));
    }
    assert_eq!(search(20).await["hits"], json!([]));
}

#[tokio::test]
async fn match_needs_one_whole_thing_to_look_for() {
    let server = server_with([("a", jpeg(&photograph(1), 90))]).await;
    for query in [
        json!({"blend": [{"id": "a"}], "match": "copy"}),
        json!({"palette": [{"color": "#ff0000"}], "match": "copy"}),
        json!({"id": "a", "match": "alike"}),
    ] {
        server.post("c/search", query).await.refused(400, "match");
    }
    server
        .post_file("c/search?match=copy&crop=0,0,0.5,1", png(page(1)))
        .await
        .refused(400, "match");
    server
        .put_file("c/items/b?unless_duplicate=similar", png(page(1)))
        .await
        .refused(400, "unless_within");
}

#[tokio::test]
async fn against_holds_the_keep() {
    let server = family().await;
    let only = |id| json!({"$id": id});
    let answer =
        duplicates(&server, json!({"filter": only("original"), "against": only("small")})).await;
    assert_eq!(groups(&answer), json!([["original", "small"]]));
    assert_eq!(answer["groups"][0]["keep"], "small");
    for radius in [None, Some(0.01)] {
        let apart = json!({"filter": {"$id": {"$ne": "other"}}, "against": only("other"), "radius": radius});
        assert_eq!(groups(&duplicates(&server, apart).await), json!([]));
    }
}

#[tokio::test]
async fn of_several_copies_sent_at_once_one_is_stored() {
    let server = server_with([("bill", png(bill(135)))]).await;
    server.put_file("c/items/next?unless_duplicate=copy", png(bill(185))).await.expect(201);
    server.put_file("c/items/next?unless_duplicate=copy", png(bill(185))).await.expect(200);
    let small = jpeg(&scaled(&bill(135), 70), 85);
    let refusal =
        server.put_file("c/items/small?unless_duplicate=copy", small.clone()).await.expect(409);
    assert_eq!(
        [&refusal["code"], &refusal["match"]["id"], &refusal["match"]["match"]],
        ["duplicate", "bill", "copy"]
    );
    server.put_file("c/items/small?unless_duplicate=identical", small).await.expect(201);

    let photo = photograph(1);
    let put = |quality| {
        let path = format!("c/items/{quality}?unless_duplicate=copy");
        send(server.request(Method::PUT, &path).body(jpeg(&photo, quality)))
    };
    let replies = futures_util::future::join_all([60, 70, 80, 90].map(put)).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 409, 409, 409]);
}

#[tokio::test]
async fn distinct_lasts_until_a_file_is_replaced_and_travels() {
    let mut server = family().await;
    server.post("c/distinct", json!({"ids": ["original"]})).await.refused(400, "ids");
    server.post("c/distinct", json!({"ids": ["original", "none"]})).await.refused(404, "none");
    for _ in 0..2 {
        server.post("c/distinct", json!({"ids": ["same", "small"]})).await.expect(200);
    }
    server.put_file("c/items/same", jpeg(&photograph(1), 90)).await.expect(200);
    assert_eq!(
        server.get("c/items/same").await.expect(200)["distinct"].as_array().unwrap().len(),
        1
    );
    server.restart();
    let imported = server_of(&export(&server).await).await;
    let restored = Server::start();
    restored.put_file("c/snapshot", server.get("c/snapshot").await.bytes).await.expect(201);
    for server in [&server, &imported, &restored] {
        assert_eq!(groups(&duplicates(server, json!({})).await), json!([["original", "same"]]));
        assert_eq!(level(server, "same", "small").await, Value::Null);
    }
    server.put_file("c/items/same", jpeg(&photograph(1), 70)).await.expect(200);
    assert_eq!(
        groups(&duplicates(&server, json!({})).await),
        json!([["original", "same", "small"]])
    );
}

#[tokio::test]
async fn thumbnails_alone_decide_photographs_and_leave_print_undecided() {
    let server = family().await;
    server.put_file("c/items/bill", png(bill(135))).await.expect(201);
    server.put_file("c/items/next", png(bill(185))).await.expect(201);
    server.put_file("c/items/scan", jpeg(&bill(185), 80)).await.expect(201);
    let items = export(&server).await;
    let whole = json!({"match": "copy"});
    assert_eq!(
        duplicates(&server_of(&items).await, whole.clone()).await,
        duplicates(&server, whole).await
    );

    let as_first_released = |item: &Value| json!({"id": item["id"], "signature": item["signature"], "thumbnail": item["thumbnail"]});
    let old = server_of(&items.iter().map(as_first_released).collect::<Vec<_>>()).await;
    let answer = duplicates(&old, json!({})).await;
    assert_eq!(groups(&answer), json!([["original", "same", "small"]]));
    assert_ne!(answer["undecided"], 0);
}

#[tokio::test]
async fn damaged_evidence_confirms_nothing() {
    let server = server_with([("a", png(bill(135))), ("b", jpeg(&bill(135), 80))]).await;
    let mut items = export(&server).await;
    items[1]["detail"] = "AAEC/w==".into();
    items[1]["source"]["width"] = u32::MAX.into();
    items[1]["source"]["height"] = 0.into();
    assert_eq!(groups(&duplicates(&server_of(&items).await, json!({})).await), json!([]));
}

#[tokio::test]
async fn raw_descriptors_are_identical_when_equal() {
    let server = Server::start();
    let items = [("a", 1), ("b", 1), ("c", 2)].map(|(id, x)| json!({"id": id, "vector": [x, 0]}));
    server.fill("c", json!({"space": {"kind": "cosine", "dims": 2}}), &items).await;
    assert_eq!(
        groups(&duplicates(&server, json!({"match": "identical"})).await),
        json!([["a", "b"]])
    );
    let hits =
        server.post("c/search", json!({"vector": [2, 0], "match": "copy"})).await.expect(200);
    assert_eq!(levels(&hits), json!({"c": "identical"}));
    assert_eq!(level(&server, "a", "b").await, "identical");
    assert_eq!(level(&server, "a", "c").await, Value::Null);
    server.put("c/items/d?unless_duplicate=identical", json!({"vector": [2, 0]})).await.expect(409);
    server.post("c/distinct", json!({"ids": ["a", "b", "c"]})).await.expect(200);
    assert_eq!(groups(&duplicates(&server, json!({"radius": 0.1})).await), json!([]));
}
