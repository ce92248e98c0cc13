//! Several descriptors in one collection.

use serde_json::{Value, json};

use crate::harness::{Method, Server, ids, picture, png, send};

const EXTRACTORS: [&str; 4] = ["scalable_color", "color_structure", "sift", "shape"];

fn base64(file: &[u8]) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, file)
}

fn plane() -> Value {
    json!({"space": {"kind": "lp", "dims": 2}})
}

async fn holders(server: &Server, descriptor: &str) -> Value {
    server.get("c").await.expect(200)["descriptors"][descriptor]["items"].take()
}

#[tokio::test]
async fn each_descriptor_of_one_upload_equals_that_of_a_collection_of_its_own() {
    let server = Server::start();
    let settings = |kind| json!({"extractor": {"kind": kind}});
    let descriptors: Value = EXTRACTORS.map(|kind| (kind, settings(kind))).into_iter().collect();
    server.put("c", json!({"descriptors": descriptors})).await.expect(201);
    let large = image::imageops::resize(&picture(1), 1700, 1300, image::imageops::Triangle);
    let mut jpeg = std::io::Cursor::new(vec![]);
    large.write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
    for (id, file) in [("png", png(large)), ("jpeg", jpeg.into_inner())] {
        server.put_file(&format!("c/items/{id}"), file.clone()).await.expect(201);
        let item = server.get(&format!("c/items/{id}")).await.expect(200);
        let extracted = server.post_file("c/extract", file.clone()).await.expect(200);
        assert_eq!(extracted["descriptors"], item["descriptors"]);
        for kind in EXTRACTORS.into_iter().chain(["color_texture"]) {
            assert!(server.put(kind, settings(kind)).await.status < 300);
            server.put_file(&format!("{kind}/items/{id}"), file.clone()).await.expect(201);
            let alone = server.get(&format!("{kind}/items/{id}")).await.expect(200);
            let together = item["descriptors"].get(kind).unwrap_or(&item);
            for field in ["signature", "vector", "series"] {
                assert_eq!(together[field], alone[field], "{kind} of the {id}");
            }
        }
    }
}

#[tokio::test]
async fn using_picks_a_descriptor_and_items_that_lack_it_are_no_hits() {
    let server = Server::start();
    let own = |x: f64| json!({"own": {"vector": [x, 0]}});
    let items = [
        json!({"id": "a", "text": "cat", "descriptors": own(0.0)}),
        json!({"id": "b", "text": "cart"}),
        json!({"id": "c", "text": "dog", "descriptors": own(1.0)}),
        json!({"id": 4, "descriptors": own(1.25)}),
    ];
    let settings = json!({"space": {"kind": "edit"}, "descriptors": {"own": plane()}});
    server.fill("c", settings, &items).await;
    assert_eq!(holders(&server, "own").await, 3);

    assert_eq!(ids(&server.post("c/search", json!({"id": "a"})).await.expect(200)), ["b", "c"]);
    let by_own = server.post("c/search?using=own", json!({"id": "a"})).await.expect(200);
    assert_eq!(ids(&by_own), ["c", "4"]);
    let pair = json!({"a": {"id": "c"}, "b": {"id": 4}, "using": "own"});
    assert_eq!(server.post("c/compare", pair).await.expect(200)["distance"], 0.25);
    let near = json!({"using": "own", "radius": 0.5});
    let groups = server.post("c/duplicates", near).await.expect(200);
    assert_eq!(groups["groups"][0]["ids"], json!(["4", "c"]));
    let analysis = server.post("c/analysis", json!({"using": "own"})).await.expect(200);
    assert_eq!(analysis["items"], 3);
    let spreads = server.get("c/spreads").await.expect(200);
    assert!((spreads["own"]["mean"].as_f64().unwrap() - 2.5 / 3.0).abs() < 1e-9, "{spreads}");

    server.post("c/search", json!({"id": "b", "using": "own"})).await.refused(400, "no `own`");
    server.post("c/search", json!({"id": "a", "using": "x"})).await.refused(400, "default, own");
    let unknown = json!({"text": "", "descriptors": {"x": {"text": ""}}});
    server.put("c/items/e", unknown).await.refused(400, "descriptors.x");
    let short = json!({"descriptors": {"own": {"vector": [1]}}});
    server.put("c/items/e", short).await.refused(400, "descriptors.own.vector");
}

#[tokio::test]
async fn descriptors_are_added_changed_and_removed_and_a_removed_one_never_returns() {
    let mut server = Server::start();
    server.put_file("c/items/a", png(picture(1))).await.expect(201);
    let added = json!({"hues": {"extractor": {"kind": "scalable_color"}}, "own": plane()});
    server.patch("c", json!({"descriptors": added})).await.expect(200);
    assert_eq!(server.get("c/items/a").await.expect(200)["missing"], json!(["hues"]));
    // The request that made the collection still fits it, and so does what it shows.
    server.put("c", json!({})).await.expect(200);
    server.put("c", server.get("c").await.expect(200)).await.expect(200);

    let file = base64(&png(picture(1)));
    let whole = json!({"file": file, "descriptors": {"own": {"vector": [3, 4]}}});
    server.put("c/items/a", whole).await.expect(200);
    let again = json!([{"id": "a", "file": file}]);
    server.post("c/items?keep_descriptors=true", again).await.expect(200);
    assert_eq!([holders(&server, "hues").await, holders(&server, "own").await], [1, 1]);

    server.patch("c", json!({"descriptors": {"own": {"space": {"p": 1}}}})).await.expect(200);
    let origin = json!({"vector": [0, 0], "using": "own"});
    assert_eq!(
        server.post("c/search", origin.clone()).await.expect(200)["hits"][0]["distance"],
        7.0
    );
    let other = json!({"descriptors": {"hues": {"extractor": {"kind": "sift"}}}});
    server.patch("c", other).await.refused(400, "descriptors.hues.extractor");

    server.patch("c", json!({"descriptors": {"own": null}})).await.expect(200);
    server.patch("c", json!({"descriptors": {"own": plane()}})).await.expect(200);
    for _ in 0..2 {
        assert_eq!(holders(&server, "own").await, 0);
        assert!(ids(&server.post("c/search", origin.clone()).await.expect(200)).is_empty());
        server.restart();
    }
}

#[tokio::test]
async fn snapshots_exports_and_moves_carry_every_descriptor() {
    let server = Server::start();
    let descriptors = json!({"hues": {"extractor": {"kind": "scalable_color"}}, "own": plane()});
    let item = |n: u64| {
        let own = json!({"own": {"vector": [n, 1]}});
        let own = if n == 1 { json!({}) } else { own };
        json!({"id": n, "file": base64(&png(picture(n))), "metadata": {"n": n}, "descriptors": own})
    };
    server.fill("c", json!({"descriptors": descriptors}), &[0, 1, 2].map(item)).await;
    let export = server.get("c/export").await.bytes;

    server.put_file("restored/snapshot", server.get("c/snapshot").await.bytes).await.expect(201);
    server.put("imported", server.get("c").await.expect(200)).await.expect(201);
    let import = server.request(Method::POST, "imported/items").body(export.clone());
    let imported = send(import.header("content-type", "application/x-ndjson")).await.expect(200);
    assert_eq!(imported["stored"], 3, "{imported}");

    let moves = |pairs: &[[&str; 2]]| {
        let moves: Vec<_> =
            pairs.iter().map(|[from, to]| json!({"from": from, "to": to})).collect();
        server.post("c/items/move", json!({"moves": moves}))
    };
    let away = moves(&[["0", "1"], ["1", "0"], ["2", "move"], ["absent", "x"]]).await.expect(200);
    assert_eq!(away["moved"], 3);
    assert_eq!(server.get("c/items/0").await.expect(200)["metadata"]["n"], 1);
    assert_eq!(server.get("c/items/move").await.expect(200)["metadata"]["n"], 2);
    moves(&[["0", "1"], ["1", "0"], ["move", "2"]]).await.expect(200);
    for collection in ["c", "restored", "imported"] {
        assert_eq!(server.get(&format!("{collection}/export")).await.bytes, export, "{collection}");
    }
}

#[tokio::test]
async fn a_bulk_patch_merges_metadata_and_names_what_it_cannot() {
    let server = Server::start();
    let item = |n: usize| json!({"id": n, "vector": [n, n % 7], "metadata": {"n": n, "price": 1}});
    server.fill("c", plane(), &(0..3000).map(item).collect::<Vec<_>>()).await;
    let mut edits: Vec<_> = (0..3001).map(|n| json!({"id": n, "metadata": {"price": n}})).collect();
    edits.push(json!({"id": 5, "metadata": 5}));
    let result = server.patch("c/items", edits.into()).await.expect(200);
    assert_eq!([&result["stored"], &result["failed"]], [3000, 2]);
    assert_eq!(result["errors"][0]["code"], "item_not_found");
    assert_eq!(result["errors"][1]["id"], "5");
    let query = json!({"vector": [0, 0], "k": 1, "filter": {"price": {"$gt": 2000}}});
    let found = server.post("c/search", query).await.expect(200);
    assert_eq!(found["hits"][0]["metadata"], json!({"n": 2001, "price": 2001}));
}
