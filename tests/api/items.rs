//! Collections and items.

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::harness::{Method, Server, ids, picture, png, send};

pub fn point(x: f64) -> Value {
    json!({"weights": [1], "centroids": [[x]]})
}

/// Between one-centroid signatures the distance is √(2 |x − y|).
pub fn line() -> Value {
    json!({"space": {"kind": "sqfd", "dims": 1, "similarity": "minus"}})
}

#[tokio::test]
async fn settings_are_filled_in_and_can_be_sent_back() {
    let server = Server::start();
    let created = server.put_file("photos", "").await.expect(201);
    assert_eq!(created["extractor"], json!({"kind": "color_texture", "version": 1}));
    assert_eq!(
        created["index"],
        json!({"method": "pivot_table", "bound": "projection", "state": "ready"})
    );
    assert_eq!(server.put("photos", created.clone()).await.expect(200), created);
    server
        .put("photos", json!({"extractor": {"kind": "color_texture"}, "space": {"alpha": 9}}))
        .await
        .refused(409, "PATCH");

    let raw = server.put("raw", json!({"space": {"kind": "sqfd", "dims": 512}})).await.expect(201);
    assert_eq!(
        (&raw["extractor"], &raw["space"]["scales"]),
        (&Value::Null, &json!(vec![1.0; 512]))
    );
    assert_eq!(server.get("/v1/collections").await.json["collections"], json!([created, raw]));
    server.delete("raw").await.expect(204);
    server.get("raw").await.refused(404, "raw");
    server.delete("raw").await.refused(404, "raw");
}

#[tokio::test]
async fn bad_settings_are_refused_by_name() {
    let server = Server::start();
    for (settings, cause) in [
        (json!({"spaec": {}}), "spaec"),
        (json!({"space": {"kind": "sqfd"}}), "dims"),
        (json!({"space": {"kind": "sqfd", "dims": 2, "alhpa": 1}}), "alhpa"),
        (json!({"space": {"kind": "sqfd", "dims": 2, "alpha": 0}}), "space.alpha"),
        (json!({"space": {"kind": "sqfd", "dims": 2, "scales": [1]}}), "space.scales"),
        (
            json!({"space": {"kind": "sqfd", "dims": 2, "similarity": "minus", "normalize": false}}),
            "normalize",
        ),
        (json!({"extractor": {"kind": "color_texture", "version": 2}}), "extractor.version"),
        (json!({"extractor": {"kind": "color_texture"}, "space": {"dims": 3}}), "space"),
        (json!({"space": {"kind": "edit"}, "index": {"bound": "projection"}}), "index.bound"),
        (json!({"space": {"kind": "dtw"}, "index": {"method": "gnat"}}), "index.method"),
        (json!({"index": {"method": "gnat", "bound": "triangle"}}), "index.bound"),
        (json!({"index": {"method": "m_tree", "pivots": 8}}), "index.pivots"),
    ] {
        server.put("c", settings).await.refused(400, cause);
    }
    server.put("a.b", json!({})).await.refused(400, "collection");
    assert_eq!(server.get("/v1/collections").await.json["collections"], json!([]));
}

#[tokio::test]
async fn awkward_ids_are_distinct_and_round_trip() {
    let server = Server::start();
    server.put("c", line()).await.expect(201);
    let mut names = ["a/b.jpg", "a%2Fb", "a:b", "delete", "猫", "x", "x ", "a+b?c#d", "\"'\\"];
    let path = |id| {
        format!(
            "c/items/{}",
            percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC)
        )
    };
    for id in names {
        server.put(&path(id), json!({"signature": point(1.0)})).await.expect(201);
        server
            .put(&path(id), json!({"signature": point(2.5), "metadata": {"id": id}}))
            .await
            .expect(200);
    }
    names.sort_unstable();
    let (mut listed, mut after) = (vec![], json!(""));
    while let Some(cursor) = after.as_str() {
        let mut page =
            send(server.request(Method::GET, "c/items?limit=2").query(&[("after", cursor)]))
                .await
                .expect(200);
        listed.extend(page["items"].as_array().unwrap().iter().map(|item| item["id"].clone()));
        after = page["next"].take();
    }
    assert_eq!(listed, names);
    for id in names {
        let signature = json!({"weights": [1.0], "centroids": [[2.5]]});
        assert_eq!(
            server.get(&path(id)).await.expect(200),
            json!({"id": id, "metadata": {"id": id}, "signature": signature})
        );
        server.delete(&path(id)).await.expect(204);
        server.delete(&path(id)).await.refused(404, "no item");
    }
    server.put("c/items/a%0Ab", json!({"signature": point(1.0)})).await.refused(400, "control");
    server.put(&path(&"x".repeat(513)), json!({"signature": point(1.0)})).await.refused(400, "512");
}

#[tokio::test]
async fn invalid_signatures_name_the_field_and_store_nothing() {
    let server = Server::start();
    server.put("c", json!({"space": {"kind": "sqfd", "dims": 2}})).await.expect(201);
    for (weights, centroids, field) in [
        (json!([1, 0]), json!([[0, 0], [1, 1]]), "signature.weights[1]"),
        (json!([-1]), json!([[0, 0]]), "signature.weights[0]"),
        (json!([]), json!([]), "signature.centroids"),
        (json!([1]), json!([[0, 0], [1, 1]]), "signature.weights"),
        (json!([1, 1]), json!([[0, 0], [1]]), "signature.centroids[1]"),
        (json!([1]), json!([[0, 1e39]]), "signature.centroids[0][1]"),
        (json!(["1"]), json!([[0, 0]]), "signature.weights[0]"),
    ] {
        let error = server
            .put("c/items/x", json!({"signature": {"weights": weights, "centroids": centroids}}))
            .await
            .expect(400);
        assert_eq!((&error["code"], &error["field"]), (&json!("invalid_signature"), &json!(field)));
    }
    server.put("c/items/x", json!({"vector": [1, 2]})).await.refused(400, "signature");
    server.put("c/items/x", json!({})).await.refused(400, "exactly one");
    server.put_file("c/items/x", png(picture(1))).await.refused(415, "no extractor");
    assert_eq!(server.get("c").await.json["items"], 0);
}

#[tokio::test]
async fn a_picture_creates_its_collection_unless_it_is_damaged() {
    let server = Server::start();
    let file = png(picture(1));
    server.put_file("photos/items/cut", file[..file.len() / 3].to_vec()).await.refused(400, "PNG");
    server.put_file("photos/items/text", r#"{"signature": {}}"#).await.refused(415, "Content-Type");
    server
        .put("photos/items/raw", json!({"signature": point(1.0)}))
        .await
        .refused(404, "create it");
    server.get("photos").await.expect(404);

    server.put_file("photos/items/one?metadata=%7B%22a%22:1%7D", file.clone()).await.expect(201);
    let form =
        Form::new().part("file", Part::bytes(png(picture(2)))).text("metadata", r#"{"a": 2}"#);
    send(server.request(Method::PUT, "photos/items/two").multipart(form)).await.expect(201);
    let found = server.post_file("photos/search", file.clone()).await.expect(200);
    assert_eq!(ids(&found), ["one", "two"]);
    assert_eq!(
        (&found["hits"][0]["distance"], &found["hits"][1]["metadata"]),
        (&json!(0.0), &json!({"a": 2}))
    );
    let thumbnail = server.get(found["hits"][0]["thumbnail"].as_str().unwrap()).await.bytes;
    assert_eq!(image::load_from_memory(&thumbnail).unwrap().width(), 160);
    let extracted = server.post_file("photos/extract", file).await.expect(200);
    assert_eq!(extracted["signature"], server.get("photos/items/one").await.json["signature"]);
}

#[tokio::test]
async fn a_bad_item_in_a_bulk_upload_spoils_only_itself() {
    let server = Server::start();
    let part = |name: &'static str, file: Vec<u8>| Part::bytes(file).file_name(name);
    let form = Form::new()
        .part("file", part("a.png", png(picture(1))))
        .part("file", part("broken.png", png(picture(2))[..200].to_vec()))
        .text("metadata", r#"{"late": true}"#)
        .text("id", "dir/\"c\"")
        .part("file", part("c.png", png(picture(3))));
    let result =
        send(server.request(Method::POST, "photos/items").multipart(form)).await.expect(200);
    assert_eq!(
        (&result["stored"], &result["errors"][0]["index"], &result["errors"][0]["id"]),
        (&json!(2), &json!(1), &json!("broken.png"))
    );
    assert_eq!(
        server.get("photos/items/dir%2F%22c%22").await.expect(200)["metadata"],
        json!({"late": true})
    );

    server.put("c", line()).await.expect(201);
    let items = [
        json!({"id": "a", "signature": point(1.0)}),
        json!({"id": "b"}),
        json!({"id": "a", "signature": point(2.0)}),
    ];
    let result = server.post("c/items", json!(items)).await.expect(200);
    assert_eq!((&result["stored"], &result["errors"][0]["id"]), (&json!(2), &json!("b")));
    assert_eq!(server.get("c/items/a").await.json["signature"]["centroids"], json!([[2.0]]));
}

#[tokio::test]
async fn metadata_is_merged_and_keeps_the_thumbnail() {
    let mut server = Server::start();
    server.put_file("c/items/a", png(picture(1))).await.expect(201);
    server
        .patch("c/items/a", json!({"metadata": {"a": {"b": 1, "c": 2}, "d": 3}}))
        .await
        .expect(200);
    server.patch("c/items/a", json!({"metadata": {"a": {"b": null}, "e": [1]}})).await.expect(200);
    server.patch("c/items/a", json!({"metadata": 3})).await.refused(400, "object");
    server.patch("c/items/b", json!({"metadata": {}})).await.refused(404, "no item");
    server.restart();
    assert_eq!(
        server.get("c/items/a").await.json["metadata"],
        json!({"a": {"c": 2}, "d": 3, "e": [1]})
    );
    assert_eq!(server.get("c/items/a/thumbnail").await.status, 200);
}

#[tokio::test]
async fn of_several_copies_sent_at_once_one_is_stored() {
    let server = Server::start();
    let paths: Vec<_> =
        (0..12).map(|number| format!("c/items/{number}?unless_within=0.01")).collect();
    let replies = futures_util::future::join_all(
        paths.iter().map(|path| server.put_file(path, png(picture(1)))),
    )
    .await;
    let (stored, refused): (Vec<_>, Vec<_>) =
        replies.into_iter().partition(|reply| reply.status == 201);
    assert_eq!(stored.len(), 1);
    assert!(
        refused
            .iter()
            .all(|reply| reply.status == 409 && reply.json["match"]["id"] == stored[0].json["id"])
    );
    // An item is no obstacle to itself.
    let own = format!("c/items/{}?unless_within=0.01", stored[0].json["id"].as_str().unwrap());
    server.put_file(&own, png(picture(1))).await.expect(200);
    server.put_file("c/items/other?unless_within=0.01", png(picture(2))).await.expect(201);
}

#[tokio::test]
async fn series_of_another_width_are_refused() {
    let server = Server::start();
    server.put("c", json!({"space": {"kind": "dtw"}})).await.expect(201);
    let items = json!([{"id": "a", "series": [[1, 2]]}, {"id": "b", "series": [1, 2]}, {"id": "c", "series": [[3, 4]]}]);
    let result = server.post("c/items", items).await.expect(200);
    assert_eq!((&result["stored"], &result["errors"][0]["id"]), (&json!(2), &json!("b")));
    server
        .put("c/items/d", json!({"series": [[1, 2, 3]]}))
        .await
        .refused(400, "expected 2 numbers");
    server.post("c/search", json!({"series": [1]})).await.refused(400, "expected 2 numbers");
    server
        .post("c/compare", json!({"a": {"id": "a"}, "b": {"series": [1]}}))
        .await
        .refused(400, "b.series");
}
